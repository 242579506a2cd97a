#include "store/verify.hpp"

#include "builder/earlier_mixing.hpp"
#include "cli/command.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

// A bare name means all its builds, so that the specs are not needed and a damaged manifest is reached.
std::set<fs::path> prefixes_to_verify(app::Project& project, const Strings& targets) {
  const store::Store& store = project.store();
  std::set<fs::path> chosen;
  for (const auto& target : targets.empty() ? Strings{""} : targets) {
    std::vector<fs::path> directories = store.directories(target);
    if (directories.empty() && !target.empty()) directories = {project.installed(target).directory()};
    for (const auto& directory : directories) {
      chosen.insert(directory);
      if (target.empty()) continue;
      try {
        for (const Dependency& dependency : store.find(directory).value_or(Manifest()).dependencies) {
          if (!dependency.directory.empty()) chosen.insert(dependency.directory);
        }
      } catch (const Error&) {
        // Its own turn reports it.
      }
    }
  }
  return chosen;
}

int verify_packages(Cli& cli, const Strings& targets) {
  const store::Store& store = cli.project().store();
  Json packages = Json::array();
  size_t damaged = 0;
  for (const auto& directory : prefixes_to_verify(cli.project(), targets)) {
    const fs::path prefix = store.root() / directory;
    Json problems = Json::array();
    std::vector<Strings> rows;
    std::vector<store::Problem> found = store::verify(store, directory);
    if (found.empty()) {
      const std::string reason =
          builder::wrong_mixing(store, cli.project().planner().platform(), store.find(directory).value());
      if (!reason.empty()) found.push_back({layout::kVariants, "mixes", reason});
    }
    for (const auto& [path, kind, detail] : found) {
      problems.push_back({{"path", path}, {"kind", kind}, {"detail", detail}});
      rows.push_back({"", kind, report::printable(path), report::printable(detail)});
    }
    damaged += rows.empty() ? 0 : 1;
    if (!rows.empty() && !cli.json()) print(prefix.string() + "\n" + report::format_table(rows));
    packages.push_back({{"name", directory.parent_path().filename()}, {"prefix", prefix}, {"problems", problems}});
  }
  if (cli.json()) {
    print_json({{"ok", damaged == 0}, {"packages", std::move(packages)}});
  } else {
    print(fmt::format("{} of {} packages are intact.\n", packages.size() - damaged, packages.size()));
    if (damaged > 0) fmt::print(stderr, "hint: '{} build --rebuild PKG' replaces a package\n", cli.invocation());
  }
  return damaged == 0 ? 0 : 1;
}

}  // namespace

void add_verify(Cli& cli) {
  const auto targets = std::make_shared<Strings>();
  cli.command("verify", "Check installed files against their manifests", "bld verify ucx",
              [&cli, targets] { return verify_packages(cli, *targets); })
      .words("packages", *targets, "PKG or PKG/HASH, with its dependencies; by default all", Need::kOptional);
}

}  // namespace bld::cli
