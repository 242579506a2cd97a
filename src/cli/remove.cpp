// `remove` and `gc`, which differ only in how they choose.

#include "builder/workspace.hpp"
#include "cli/command.hpp"
#include "report/table.hpp"
#include "store/upkeep.hpp"

namespace bld::cli {
namespace {

int clear_out(Cli& cli, bool dry_run, const std::function<std::vector<store::Litter>(const store::Upkeep&)>& choose) {
  const store::Store& store = cli.project().store();
  store::Upkeep upkeep(store, [](const std::string& holder) {
    fmt::print(stderr, "waiting for {}, which is removing packages\n", holder);
  });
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
  if (cli.json()) {
    print_json({{"dry_run", dry_run}, {"removed", std::move(items)}, {"bytes", total}});
  } else if (litter.empty()) {
    print("There is nothing to remove.\n");
  } else {
    print(fmt::format("{}\n{} {} from {}\n", report::format_table(rows), dry_run ? "Would remove" : "Removed",
                      format_bytes(total), store.root().string()));
  }
  return 0;
}

struct RemoveArguments {
  Strings targets;
  bool all = false;
  bool dependents = false;
  bool dry_run = false;
};

int remove_packages(Cli& cli, const RemoveArguments& arguments) {
  app::Project& project = cli.project();
  std::vector<fs::path> directories;
  for (const Manifest& manifest : project.installed(arguments.all ? Strings() : arguments.targets))
    directories.push_back(manifest.directory());
  for (const auto& target : arguments.all ? arguments.targets : Strings()) {
    if (target.empty() || target.find_first_of("/@") != std::string::npos) {
      throw Error::usage("--all takes a package's name alone, not '" + target + "'");
    }
    const std::vector<fs::path> builds = project.store().directories(target);
    if (builds.empty()) throw Error::failure(target + " is not installed").hint("see 'bld list'");
    append(directories, builds);
  }
  return clear_out(cli, arguments.dry_run,
                   [&](const store::Upkeep& upkeep) { return upkeep.choose(directories, arguments.dependents); });
}

}  // namespace

void add_remove(Cli& cli) {
  const auto arguments = std::make_shared<RemoveArguments>();
  cli.command("remove", "Remove installed packages that nothing else needs", "bld remove ucx",
              [&cli, arguments] { return remove_packages(cli, *arguments); })
      .words("packages", arguments->targets, "PKG, PKG@VERSION or PKG/HASH")
      .flag("--all", arguments->all, "Every build of that name, not only the planned one")
      .flag("--dependents", arguments->dependents, "Also the packages that need them")
      .flag("-n,--dry-run", arguments->dry_run, "Only list what would go");
}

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
