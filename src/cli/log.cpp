#include "builder/phases.hpp"
#include "cli/command.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"

namespace bld::cli {
namespace {

struct LogArguments {
  std::string target;
  std::string level;
  bool path_only = false;
};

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

// It plans nothing, since the spec has often been edited since the build whose log is wanted.
int show_log(Cli& cli, const LogArguments& arguments) {
  const std::string name = arguments.target.substr(0, arguments.target.find_first_of("/@"));
  const std::string rest = arguments.target.substr(name.size());
  const std::string hash = rest.starts_with('/') ? rest.substr(1) : "";
  const std::string version = rest.starts_with('@') ? rest.substr(1) : "";
  const bool best = to_lower(arguments.level) == "best";
  const std::string level = best ? "" : isa::chosen_level(arguments.level, {});
  const fs::path folder = cli.project().store().log_folder(name);

  std::vector<fs::path> logs;
  for (const auto& entry : fs::is_directory(folder) ? os::list_tree(folder) : Strings{}) {
    const fs::path log = folder / entry;
    if (log.extension() != ".log" || !entry.starts_with(hash) || (!level.empty() && log.stem() != level)) continue;
    if (is_log_of(log, name, version)) logs.push_back(log);
  }
  if (logs.empty()) throw no_log(cli, name, arguments.target + (level.empty() ? "" : " for " + level));
  const auto older = [](const fs::path& a, const fs::path& b) {
    return fs::last_write_time(a) < fs::last_write_time(b);
  };
  const fs::path latest_build = std::ranges::max_element(logs, older)->parent_path();
  std::erase_if(logs, [&](const fs::path& log) { return log.parent_path() != latest_build; });
  Strings levels;
  for (const fs::path& next : logs) levels.push_back(next.stem());
  if (best) logs = {latest_build / (isa::chosen_level(arguments.level, levels) + ".log")};
  const auto failed = std::ranges::find_if(logs, [](const fs::path& log) { return builder::log_shows_failure(log); });
  const fs::path log = failed != logs.end() ? *failed : logs.front();

  if (cli.json()) {
    print_json({{"log", log}, {"level", log.stem()}, {"text", os::read_file(log)}});
  } else {
    print(arguments.path_only ? log.string() + "\n" : os::read_file(log));
  }
  return 0;
}

}  // namespace

void add_log(Cli& cli) {
  const auto arguments = std::make_shared<LogArguments>();
  auto command = cli.command("log", "Print the log of a package's latest build", "bld log ucx --level x86-64-v3",
                             [&cli, arguments] { return show_log(cli, *arguments); });
  command.word("package", arguments->target, "PKG; PKG@VERSION or PKG/HASH for an earlier build");
  command.option("--level", arguments->level, "L", "The variant; by default one that failed, else the first");
  command.flag("--path", arguments->path_only, "Print only where the log is");
}

}  // namespace bld::cli
