#include "cli/upkeep.hpp"

namespace bld::cli {

void add_gc(Cli& cli) {
  const auto dry_run = std::make_shared<bool>(false);
  const auto keep_tools = std::make_shared<bool>(false);
  const auto keep = std::make_shared<int>(-1);
  const auto run = [&cli, dry_run, keep_tools, keep] {
    const auto count = *keep < 0 ? std::nullopt : std::optional(static_cast<size_t>(*keep));
    return clear_out(cli, *dry_run, [&](const store::Upkeep& upkeep) { return upkeep.garbage(*keep_tools, count); });
  };
  cli.command("gc", "Remove all but the releases and what was asked for by name, with their dependencies",
              "bld gc --dry-run", run)
      .flag("-n,--dry-run", *dry_run, "Only list what would go")
      .number("--keep", *keep, 0, 1000000, "Also remove all but the N latest builds of each package")
      .flag("--keep-build-dependencies", *keep_tools, "Also keep what it took to build those packages");
}

}  // namespace bld::cli
