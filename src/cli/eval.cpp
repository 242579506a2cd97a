#include "cli/command.hpp"

namespace bld::cli {

void add_eval(Cli& cli) {
  struct Arguments {
    std::string text;
    std::string package;
  };
  const auto arguments = std::make_shared<Arguments>();
  auto command =
      cli.command("eval", "Expand the macros in a text", "bld eval '%{realversion}' --package ucx", [&cli, arguments] {
        const std::string value = cli.project().planner().evaluate(arguments->text, arguments->package);
        if (arguments->package.empty() && has_text(value, "%{") && !has_text(arguments->text, "%%")) {
          std::fputs("note: a macro is not defined; those of a package need --package PKG\n", stderr);
        }
        cli.answer({{"value", value}}, value + "\n");
        return 0;
      });
  command.word("text", arguments->text, "The text");
  command.option("-p,--package", arguments->package, "PKG", "With the macros of this package's spec");
}

}  // namespace bld::cli
