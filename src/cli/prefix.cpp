#include <nlohmann/json.hpp>

#include "cli/command.hpp"

namespace bld::cli {

void add_prefix(Cli& cli) {
  const auto target = std::make_shared<std::string>();
  auto command =
      cli.command("prefix", "Print an installed package's folder", "ls \"$(bld prefix ucx)/lib\"", [&cli, target] {
        const std::string prefix = cli.project().store().prefix(cli.project().installed(*target));
        cli.answer({{"prefix", prefix}}, prefix + "\n");
        return 0;
      });
  command.word("package", *target, "PKG, PKG@VERSION or PKG/HASH");
}

}  // namespace bld::cli
