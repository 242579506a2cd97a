#include <nlohmann/json.hpp>

#include "app/environment.hpp"
#include "cli/command.hpp"

namespace bld::cli {

void add_env(Cli& cli) {
  struct Arguments {
    std::string target;
    std::string shell = "sh";
    std::string level;
  };
  const auto arguments = std::make_shared<Arguments>();
  auto command = cli.command(
      "env", "Print the commands that set up an installed package", "eval \"$(bld env ucx)\"", [&cli, arguments] {
        const env::Shell shell = env::parse_shell(arguments->shell);
        const std::string script = app::environment_script(cli.project(), arguments->target, shell, arguments->level);
        cli.answer({{"script", script}}, script);
        return 0;
      });
  command.word("package", arguments->target, "PKG, PKG@VERSION or PKG/HASH");
  command.option("--shell", arguments->shell, "SHELL", "sh (the default), csh or fish");
  command.option("--level", arguments->level, "L", "Force this level on programs and libraries");
}

}  // namespace bld::cli
