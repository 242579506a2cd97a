#include "builder/phases.hpp"
#include "builder/workspace.hpp"
#include "cli/command.hpp"
#include "isa/level_table.hpp"
#include "os/process.hpp"

namespace bld::cli {
namespace {

std::string how_to_repeat(Cli& cli, const fs::path& work, const std::string& level) {
  const fs::path scripts = builder::script_folder(work, level);
  const fs::path seen = cli.project().settings().sandbox ? fs::path(builder::kSandboxWork) / "scripts" : scripts;
  // A section's script is written when it starts.
  for (const std::string section : {"check", "post", "install", "build", "prep"}) {
    if (!fs::exists(scripts / (section + ".sh"))) continue;
    return fmt::format("'bash {}' runs %{} again.\n", (seen / (section + ".sh")).string(), section);
  }
  return "";
}

int enter_workspace(Cli& cli) {
  const std::string name = cli.text("package").substr(0, cli.text("package").find_first_of("/@"));
  const fs::path work = cli.project().store().work_folder(name);
  Strings levels;
  for (const fs::path& entry : store::entries_of(work)) {
    if (find_level(entry.filename().native()) != nullptr) levels.push_back(entry.filename());
  }
  const std::string wanted = isa::chosen_level(cli.level(), levels);
  std::optional<std::string> chosen;
  for (const Level& level : kLevels) {
    const std::string next(level.name);
    if ((!wanted.empty() && next != wanted) || !fs::exists(builder::shell_script(work, next))) continue;
    const bool failed = builder::log_shows_failure(builder::log_link(work, next));
    if (!chosen || failed) chosen = next;
    if (failed) break;
  }
  if (!chosen) {
    throw Error::failure(
        fmt::format("there is no failed build of {}{} to enter", name, wanted.empty() ? "" : " for " + wanted))
        .hint("a build that fails after its sources are unpacked keeps its files, until that package is built again");
  }
  if (cli.trailing().empty()) {
    fmt::print(stderr, "Entering {} {}. Nothing done here is installed; 'exit' leaves.\n{}", name, *chosen,
               how_to_repeat(cli, work, *chosen));
  }
  Strings argv{"/bin/sh", builder::shell_script(work, *chosen)};
  append(argv, cli.trailing());
  os::replace_process(argv, os::current_environment());
}

const Registered kShell("shell", "Open a shell inside a failed build, or run the command after '--' there",
                        "bld shell ucx", enter_workspace,
                        {arg::word("package", "The package"),
                         arg::option("--level", "L", "The variant; by default one that failed")},
                        Trailing::kTaken);

}  // namespace
}  // namespace bld::cli
