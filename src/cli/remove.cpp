// `remove` and `gc`, which differ only in how they choose.

#include "builder/workspace.hpp"
#include "cli/command.hpp"
#include "store/upkeep.hpp"

namespace bld::cli {
namespace {

int clear_out(Cli& cli, const std::function<std::vector<store::Litter>(const store::Upkeep&)>& choose) {
  const store::Store& store = cli.project().store();
  const bool dry_run = cli.has("--dry-run");
  store::Upkeep upkeep(store);
  const std::vector<store::Litter> litter = choose(upkeep);
  if (!dry_run)
    upkeep.remove(litter, builder::discard_work_folder,
                  [](const std::string& text) { fmt::print(stderr, "warning: {}\n", text); });

  std::vector<Strings> rows{{"What", "Package", "Size", "Path"}};
  Json items = Json::array();
  std::uint64_t total = 0;
  for (const auto& [kind, name, path, bytes] : litter) {
    rows.push_back({kind, name, format_bytes(bytes), path});
    items.push_back({{"kind", kind}, {"name", name}, {"path", store.root() / path}, {"bytes", bytes}});
    total += bytes;
  }
  cli.answer({{"dry_run", dry_run}, {"removed", std::move(items)}, {"bytes", total}},
             litter.empty()
                 ? "There is nothing to remove.\n"
                 : fmt::format("{}\n{} {} from {}\n", report::format_table(rows), dry_run ? "Would remove" : "Removed",
                               format_bytes(total), store.root().string()));
  return 0;
}

int remove_packages(Cli& cli) {
  app::Project& project = cli.project();
  std::vector<fs::path> directories;
  for (const Manifest& manifest : project.installed(cli.has("--all") ? Strings() : cli.list("packages")))
    directories.push_back(manifest.directory());
  for (const auto& target : cli.has("--all") ? cli.list("packages") : Strings()) {
    if (target.empty() || target.find_first_of("/@") != std::string::npos) {
      throw Error::usage("--all takes a package's name alone, not '" + target + "'");
    }
    const std::vector<fs::path> builds = project.store().directories(target);
    if (builds.empty()) throw Error::failure(target + " is not installed").hint("see 'bld list'");
    append(directories, builds);
  }
  return clear_out(cli,
                   [&](const store::Upkeep& upkeep) { return upkeep.choose(directories, cli.has("--dependents")); });
}

int collect_garbage(Cli& cli) {
  const size_t keep = cli.number("--keep", SIZE_MAX);
  return clear_out(
      cli, [&](const store::Upkeep& upkeep) { return upkeep.garbage(cli.has("--keep-build-dependencies"), keep); });
}

const Argument kDryRun = arg::flag("-n,--dry-run", "Only list what would go");
const Registered kRemove("remove", "Remove installed packages that nothing else needs", "bld remove ucx",
                         remove_packages,
                         {arg::words("packages", "PKG, PKG@VERSION or PKG/HASH"),
                          arg::flag("--all", "Every build of that name, not only the planned one"),
                          arg::flag("--dependents", "Also the packages that need them"), kDryRun});
const Registered kGc("gc", "Remove all but the releases and what was asked for by name, with their dependencies",
                     "bld gc --dry-run", collect_garbage,
                     {kDryRun,
                      arg::number("--keep", "N", 0, 1e6, "Also remove all but the N latest builds of each package"),
                      arg::flag("--keep-build-dependencies", "Also keep what it took to build those packages")});

}  // namespace
}  // namespace bld::cli
