#include "report/sbom.hpp"

#include "cli/command.hpp"
#include "cli/version.hpp"

namespace bld::cli {

void add_sbom(Cli& cli) {
  const auto target = std::make_shared<std::string>();
  const auto with_files = std::make_shared<bool>(false);
  const auto run = [&cli, target, with_files] {
    app::Project& project = cli.project();
    const std::vector<Manifest> packages = project.with_dependencies(project.installed(*target));
    const std::vector<store::Build> builds = store::recorded_builds(project.store());
    std::map<std::string, Macros> notes;
    for (const Manifest& package : packages) {
      notes[package.hash]["date"] = format_time(store::installed_at(project.store().prefix(package)));
      const auto build = std::ranges::find(builds, package.directory().string(), &store::Build::directory);
      if (build != builds.end() && !build->presets.empty()) notes[package.hash]["presets"] = join(build->presets, ",");
    }
    // Not print_json: the schema allows no field of ours.
    print(dump_json(report::make_sbom(packages, notes, version(), *with_files)));
    return 0;
  };
  cli.command("sbom", "Print an installed package's bill of materials, as CycloneDX", "bld sbom ucx > ucx.cdx.json",
              run)
      .word("package", *target, "PKG, PKG@VERSION or PKG/HASH")
      .flag("--files", *with_files, "List each file too, with its digest");
}

}  // namespace bld::cli
