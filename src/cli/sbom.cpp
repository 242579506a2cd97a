#include "report/sbom.hpp"

#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/version.hpp"

namespace bld::cli {

void add_sbom(Cli& cli) {
  const auto target = std::make_shared<std::string>();
  const auto with_files = std::make_shared<bool>(false);
  const auto run = [&cli, target, with_files] {
    app::Project& project = cli.project();
    // Not print_json: the schema allows no field of ours.
    print(dump_json(report::make_sbom(project.with_dependencies(project.installed(*target)), version(), *with_files)));
    return 0;
  };
  cli.command("sbom", "Print an installed package's bill of materials, as CycloneDX", "bld sbom ucx > ucx.cdx.json",
              run)
      .word("package", *target, "PKG, PKG@VERSION or PKG/HASH")
      .flag("--files", *with_files, "List each file too, with its digest");
}

}  // namespace bld::cli
