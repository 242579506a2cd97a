#include "builder/phases.hpp"
#include "builder/workspace.hpp"
#include "cli/command.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"
#include "os/process.hpp"

namespace bld::cli {
namespace {

struct ShellArguments {
  std::string name;
  std::string level;
};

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

int enter_workspace(Cli& cli, const ShellArguments& arguments) {
  const std::string name = arguments.name.substr(0, arguments.name.find_first_of("/@"));
  const fs::path work = cli.project().store().work_folder(name);
  Strings levels;
  for (const fs::path& entry : store::entries_of(work)) {
    if (find_level(entry.filename().native()) != nullptr) levels.push_back(entry.filename());
  }
  const std::string wanted = isa::chosen_level(arguments.level, levels);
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

}  // namespace

void add_shell(Cli& cli) {
  const auto arguments = std::make_shared<ShellArguments>();
  auto command = cli.command(
      "shell", "Open a shell inside a failed build, or run the command after '--' there",
      "bld shell ucx --level x86-64-v3", [&cli, arguments] { return enter_workspace(cli, *arguments); },
      Trailing::kTaken);
  command.word("package", arguments->name, "The package");
  command.option("--level", arguments->level, "L", "The variant; by default one that failed");
}

}  // namespace bld::cli
