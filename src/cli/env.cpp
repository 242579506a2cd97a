#include "app/environment.hpp"
#include "cli/command.hpp"
#include "isa/cpu.hpp"

namespace bld::cli {

void add_env(Cli& cli) {
  struct Arguments {
    Strings targets;
    std::string shell = "sh";
    std::string level;
  };
  const auto arguments = std::make_shared<Arguments>();
  auto command = cli.command(
      "env", "Print the commands that set up installed packages", "eval \"$(bld env ucx)\"", [&cli, arguments] {
        const env::Shell shell = env::parse_shell(arguments->shell);
        // A misspelt level is bad usage, whatever is installed.
        isa::chosen_level(arguments->level, {});
        app::Project& project = cli.project();
        const std::string script =
            app::environment_script(project.store(), project.usable(arguments->targets), shell, arguments->level);
        cli.answer({{"script", script}}, script);
        return 0;
      });
  command.words("packages", arguments->targets, "PKG, PKG@VERSION or PKG/HASH");
  command.option("--shell", arguments->shell, "SHELL", "sh (the default), csh or fish");
  command.option("--level", arguments->level, "L", "Force this level, or the 'best', on programs and libraries");
}

}  // namespace bld::cli
