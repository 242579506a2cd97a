#include "cli/upkeep.hpp"

namespace bld::cli {

void add_gc(Cli& cli) {
  const auto dry_run = std::make_shared<bool>(false);
  const auto keep_tools = std::make_shared<bool>(false);
  const auto run = [&cli, dry_run, keep_tools] {
    return clear_out(cli, *dry_run, [&](const store::Upkeep& upkeep) { return upkeep.garbage(*keep_tools); });
  };
  cli.command("gc", "Remove all but what was asked for by name, and its dependencies", "bld gc --dry-run", run)
      .flag("-n,--dry-run", *dry_run, "Only list what would go")
      .flag("--keep-build-dependencies", *keep_tools, "Also keep what it took to build those packages");
}

}  // namespace bld::cli
