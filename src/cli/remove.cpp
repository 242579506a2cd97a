#include "cli/upkeep.hpp"

namespace bld::cli {
namespace {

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

}  // namespace bld::cli
