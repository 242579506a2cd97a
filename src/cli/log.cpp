#include <fcntl.h>

#include <array>

#include "builder/phases.hpp"
#include "cli/command.hpp"
#include "os/interrupt.hpp"
#include "os/lock.hpp"

namespace bld::cli {
namespace {

// A log starts with "bld: NAME VERSION for LEVEL".
bool is_log_of(const fs::path& log, const std::string& name, const std::string& version) {
  return version.empty() || os::MappedFile(log).bytes().starts_with(fmt::format("bld: {} {} for ", name, version));
}

Error no_log(Cli& cli, const std::string& name, const std::string& what) {
  Strings logged;
  for (const fs::path& entry : os::entries_of(cli.project().store().log_folder(""))) logged.push_back(entry.filename());
  const std::string guess = contains(logged, name) ? "" : did_you_mean(name, logged);
  return Error::failure("there is no log of " + what)
      .hint(guess.empty() ? "a build starts one when it has its sources; a package from a cache has none" : guess);
}

// Empty if there is none. It plans nothing, since the spec has often been edited since the build whose log is wanted.
fs::path choose_log(Cli& cli, const std::string& name) {
  const std::string rest = cli.text("package").substr(name.size());
  const std::string hash = rest.starts_with('/') ? rest.substr(1) : "";
  const std::string version = rest.starts_with('@') ? rest.substr(1) : "";
  const bool best = to_lower(cli.level()) == "best";
  const std::string level = best ? "" : isa::chosen_level(cli.level(), {});
  const fs::path folder = cli.project().store().log_folder(name);

  std::vector<fs::path> logs;
  for (const auto& entry : fs::is_directory(folder) ? os::list_tree(folder) : Strings{}) {
    const fs::path log = folder / entry;
    if (log.extension() != ".log" || !entry.starts_with(hash) || (!level.empty() && log.stem() != level)) continue;
    if (is_log_of(log, name, version)) logs.push_back(log);
  }
  if (logs.empty()) return {};
  const auto older = [](const fs::path& a, const fs::path& b) {
    return fs::last_write_time(a) < fs::last_write_time(b);
  };
  const fs::path latest_build = std::ranges::max_element(logs, older)->parent_path();
  std::erase_if(logs, [&](const fs::path& log) { return log.parent_path() != latest_build; });
  Strings levels;
  for (const fs::path& next : logs) levels.push_back(next.stem());
  if (best) logs = {latest_build / (isa::chosen_level(cli.level(), levels) + ".log")};
  const auto failed = std::ranges::find_if(logs, [](const fs::path& log) { return builder::log_shows_failure(log); });
  return failed != logs.end() ? *failed : logs.front();
}

// Prints the log as it grows, for as long as a run or a Slurm job holds the package's lock. The log is chosen anew each
// time, since a build starts its own a moment after it has taken the lock. Returns whether there was any.
bool follow_log(Cli& cli, const std::string& name) {
  const store::Store& store = cli.project().store();
  os::Fd file;
  for (bool is_running = true; is_running; os::pause_for(is_running ? 0.1 : 0)) {
    // This is asked before reading, so that the last lines of a build that ends meanwhile are not lost.
    is_running = os::is_locked(store.lock_file(name));
    const fs::path latest = choose_log(cli, name);
    if (latest.empty()) continue;
    is_running = is_running || os::is_locked(store.lock_file(name + "@" + latest.stem().string()));
    std::error_code not_open;
    if (!fs::equivalent(latest, fmt::format("/proc/self/fd/{}", file.get()), not_open))
      file = os::open_file(latest, O_RDONLY);
    std::array<char, 65536> block;
    for (ssize_t count = 0; (count = ::read(file.get(), block.data(), block.size())) > 0;)
      print({block.data(), static_cast<size_t>(count)});
  }
  return static_cast<bool>(file);
}

int show_log(Cli& cli) {
  const std::string target = cli.text("package");
  const std::string name = target.substr(0, target.find_first_of("/@"));
  if (cli.has("--follow") && (cli.json() || cli.has("--path")))
    throw Error::usage("--follow goes with neither --json nor --path");
  if (cli.has("--follow") && follow_log(cli, name)) return 0;
  const fs::path log = choose_log(cli, name);
  const std::string level = to_lower(cli.level()) == "best" ? "" : isa::chosen_level(cli.level(), {});
  if (log.empty()) throw no_log(cli, name, target + (level.empty() ? "" : " for " + level));
  const std::string text = cli.has("--path") && !cli.json() ? log.string() + "\n" : os::read_file(log);
  cli.answer({{"log", log}, {"level", log.stem()}, {"text", text}}, text);
  return 0;
}

const Registered kLog("log", "Print the log of a package's latest build", "bld log ucx --follow", show_log,
                      {arg::word("package", "PKG; PKG@VERSION or PKG/HASH for an earlier build"),
                       arg::option("--level", "L", "The variant; by default one that failed, else the first"),
                       arg::flag("-f,--follow", "Go on printing while the package is being built"),
                       arg::flag("--path", "Print only where the log is")});

}  // namespace
}  // namespace bld::cli
