#include <fmt/core.h>

#include "base/level.hpp"
#include "build/phases.hpp"
#include "build/workspace.hpp"
#include "cli/command.hpp"
#include "os/process.hpp"

namespace bld::cli {
namespace {

struct ShellArguments {
  std::string name;
  std::string level;
};

int enter_workspace(Cli& cli, const ShellArguments& arguments) {
  const std::string name = arguments.name.substr(0, arguments.name.find_first_of("/@"));
  const fs::path work = cli.project().store().work_folder(name);
  const std::string wanted(arguments.level.empty() ? "" : parse_level(arguments.level).name);
  std::optional<std::string> chosen;
  for (const Level& level : kLevels) {
    const std::string next(level.name);
    if ((!wanted.empty() && next != wanted) || !fs::exists(build::Workspace::shell_script(work, next))) continue;
    const bool failed = build::log_shows_failure(build::Workspace::log_link(work, next));
    if (!chosen || failed) chosen = next;
    if (failed) break;
  }
  if (!chosen) {
    throw Error::failure(
        fmt::format("there is no failed build of {}{} to enter", name, wanted.empty() ? "" : " for " + wanted))
        .hint("a build's files stay from its failure until the next build of that package");
  }
  if (cli.trailing().empty()) {
    fmt::print(stderr, "Entering {} {}. Nothing done here is installed; 'exit' leaves.\n", name, *chosen);
  }
  Strings argv{"/bin/sh", build::Workspace::shell_script(work, *chosen)};
  append(argv, cli.trailing());
  os::replace_process(argv, os::current_environment());
}

}  // namespace

void add_shell(Cli& cli) {
  const auto arguments = std::make_shared<ShellArguments>();
  auto command =
      cli.command("shell", "Open a shell inside a failed build, or run the command after '--' there",
                  "bld shell ucx --level x86-64-v3", [&cli, arguments] { return enter_workspace(cli, *arguments); });
  command.word("package", arguments->name, "The package");
  command.option("--level", arguments->level, "L", "The variant; by default one that failed");
}

}  // namespace bld::cli
