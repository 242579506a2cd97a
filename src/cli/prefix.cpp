#include "cli/command.hpp"

namespace bld::cli {

void add_prefix(Cli& cli) {
  const auto targets = std::make_shared<Strings>();
  auto command =
      cli.command("prefix", "Print an installed package's folder", "ls \"$(bld prefix ucx)/lib\"", [&cli, targets] {
        const std::string prefix = cli.project().store().prefix(cli.project().usable(*targets).front());
        cli.answer({{"prefix", prefix}}, prefix + "\n");
        return 0;
      });
  command.words("packages", *targets, "PKG, PKG@VERSION or PKG/HASH; then any PKG@VERSION that it was built with");
}

}  // namespace bld::cli
