#include "report/sbom.hpp"

#include "cli/command.hpp"
#include "cli/version.hpp"

namespace bld::cli {
namespace {

int print_sbom(Cli& cli) {
  app::Project& project = cli.project();
  const std::vector<Manifest> packages =
      app::with_dependencies(project.store(), project.installed(cli.text("package")));
  const std::vector<store::Build> builds = store::recorded_builds(project.store());
  std::map<std::string, Macros> notes;
  for (const Manifest& package : packages) {
    notes[package.hash]["date"] = format_time(store::installed_at(project.store().prefix(package)));
    const auto build = std::ranges::find(builds, package.directory().string(), &store::Build::directory);
    if (build != builds.end() && !build->presets.empty()) notes[package.hash]["presets"] = join(build->presets, ",");
  }
  // Cli::answer would add "format", and the schema allows no field of ours.
  print(dump_json(report::make_sbom(packages, notes, version(), cli.has("--files"))));
  return 0;
}

const Registered kSbom("sbom", "Print an installed package's bill of materials, as CycloneDX",
                       "bld sbom ucx > ucx.cdx.json", print_sbom,
                       {arg::word("package", "PKG, PKG@VERSION or PKG/HASH"),
                        arg::flag("--files", "List each file too, with its digest")});

}  // namespace
}  // namespace bld::cli
