#include "store/verify.hpp"

#include "builder/mixing.hpp"
#include "cli/command.hpp"
#include "report/console.hpp"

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

std::vector<store::Problem> problems_of(app::Project& project, const fs::path& directory, report::Console& console) {
  const report::Console::Step step(console, {store::package_of(directory), "", "verify"});
  const store::Store& store = project.store();
  if (std::vector<store::Problem> found = store::verify(store, directory); !found.empty()) return found;
  const std::string reason = builder::wrong_mixing(store, project.planner().platform(), store.find(directory).value());
  if (reason.empty()) return {};
  return {{layout::kVariants, "mixes", reason}};
}

int verify_packages(Cli& cli) {
  const std::set<fs::path> directories = prefixes_to_verify(cli.project(), cli.list("packages"));
  report::Console console(directories.size());
  Json packages = Json::array();
  size_t damaged = 0;
  for (const auto& directory : directories) {
    const fs::path prefix = cli.project().store().root() / directory;
    Json problems = Json::array();
    std::vector<Strings> rows;
    for (const auto& [path, kind, detail] : problems_of(cli.project(), directory, console)) {
      problems.push_back({{"path", path}, {"kind", kind}, {"detail", detail}});
      rows.push_back({"", kind, report::printable(path), report::printable(detail)});
    }
    damaged += rows.empty() ? 0 : 1;
    if (!rows.empty() && !cli.json()) print(prefix.string() + "\n" + report::format_table(rows));
    packages.push_back({{"name", directory.parent_path().filename()}, {"prefix", prefix}, {"problems", problems}});
  }
  cli.answer({{"ok", damaged == 0}, {"packages", std::move(packages)}},
             fmt::format("{} of {} packages are intact.\n", directories.size() - damaged, directories.size()));
  if (damaged > 0 && !cli.json())
    fmt::print(stderr, "hint: '{} build --rebuild PKG' replaces a package\n", cli.invocation());
  return damaged == 0 ? 0 : 1;
}

const Registered kVerify("verify", "Check installed files against their manifests", "bld verify ucx", verify_packages,
                         {arg::words("packages", "PKG or PKG/HASH, with its dependencies; by default all",
                                     Need::kOptional)});

}  // namespace
}  // namespace bld::cli
