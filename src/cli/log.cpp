#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/level.hpp"
#include "build/phases.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

struct LogArguments {
  std::string target;
  std::string level;
  bool path_only = false;
};

// It plans nothing, since the spec has often been edited since the build whose log is wanted.
int show_log(Cli& cli, const LogArguments& arguments) {
  const std::string name = arguments.target.substr(0, arguments.target.find_first_of("/@"));
  const std::string hash = has_text(arguments.target, "/") ? arguments.target.substr(name.size() + 1) : "";
  const std::string level(arguments.level.empty() ? "" : parse_level(arguments.level).name);
  const fs::path folder = cli.project().store().log_folder(name);

  std::vector<fs::path> logs;
  for (const auto& entry : fs::is_directory(folder) ? os::list_tree(folder) : Strings{}) {
    const fs::path log = folder / entry;
    if (log.extension() == ".log" && entry.starts_with(hash) && (level.empty() || log.stem() == level))
      logs.push_back(log);
  }
  if (logs.empty()) {
    throw Error::failure(fmt::format("there is no log of {}{}", arguments.target, level.empty() ? "" : " for " + level))
        .hint(fmt::format("'bld build {}' writes one", name));
  }
  const auto older = [](const fs::path& a, const fs::path& b) {
    return fs::last_write_time(a) < fs::last_write_time(b);
  };
  const fs::path latest_build = std::max_element(logs.begin(), logs.end(), older)->parent_path();
  std::erase_if(logs, [&](const fs::path& log) { return log.parent_path() != latest_build; });
  const auto failed =
      std::find_if(logs.begin(), logs.end(), [](const fs::path& log) { return build::log_shows_failure(log); });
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
  auto command = cli.command("log", "Print the log of a package's latest build", "bld log ucx --level x86-64-v3 | less",
                             [&cli, arguments] { return show_log(cli, *arguments); });
  command.word("package", arguments->target, "PKG, or PKG/HASH for an earlier build");
  command.option("--level", arguments->level, "L", "The variant; by default one that failed, else the first");
  command.flag("--path", arguments->path_only, "Print only where the log is");
}

}  // namespace bld::cli
