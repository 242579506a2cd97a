#include "app/result_runs.hpp"

#include <fmt/format.h>

#include <list>
#include "base/layout.hpp"
#include "base/secrets.hpp"
#include "builder/check.hpp"
#include "env/script.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"
#include "relocate/relocate.hpp"
#include "results/output.hpp"
#include "store/store.hpp"

namespace bld::app {

ResultRunner::ResultRunner(Project& project, const Manifest& manifest)
    : project_(project),
      packages_(with_dependencies(project.store(), manifest)),
      box_(project.planner().platform().box()) {
  if (box_.enabled) sandbox::require_available();
  for (const Dependency& dependency : manifest.dependencies) {
    if (dependency.directory.empty()) project.planner().platform().show_prefix(box_, dependency.system_prefix);
  }
  for (const fs::path& root : project.settings().upstreams) box_.mounts.push_back(sandbox::Mount::read_only(root));
  box_.mounts.push_back(sandbox::Mount::read_only(project.store().root()));
}

Strings ResultRunner::levels() const {
  const std::string& baseline = packages_.back().variants[0].level;
  Strings all;
  for (const Manifest& package : packages_) append(all, package.levels());
  std::erase_if(all, [&](const std::string& level) { return find_level(level) < find_level(baseline); });
  return parse_levels(all);
}

ResultRunner::Run ResultRunner::run(const std::string& level, const std::set<std::string>& held_back) const {
  const store::Store& store = project_.store();
  const os::TempDir scratch;
  sandbox::Box box = box_;
  const fs::path work = box.enabled ? builder::kSandboxWork : scratch.path();
  box.mounts.push_back({sandbox::Mount::Kind::kWritable, scratch.path(), work});

  // Launchers and the loader take the baseline where they find no other.
  std::list<Manifest> cut;
  env::Selection selection = env::Selection::of(packages_, store.root());
  selection.level = level;
  for (const Manifest*& package : selection.packages) {
    if (!held_back.contains(package->name)) continue;
    box.mounts.push_back({sandbox::Mount::Kind::kEmpty,
                          {},
                          store::home_root(store, package->directory()) / package->directory() / layout::kVariants});
    cut.emplace_back(*package).variants.resize(1);
    package = &cut.back();
  }

  Run run;
  Strings argv;
  if (builder::needs_emulated_cpu(selection.packages, level)) {
    const builder::OldCpu cpu(project_.settings(), level, box, scratch / "cpu", work / "cpu");
    if (!cpu.obstacle().empty() && !isa::can_run(level)) return {.problem = cpu.obstacle()};
    if (cpu.obstacle().empty()) argv = cpu.prefix();
    run.emulated = !argv.empty();
  }
  const Manifest& own = *selection.packages.back();
  Strings commands;
  for (const auto& command : own.results) {
    commands.push_back(replace_all(replace_all(command, "${BLD_PREFIX}", own.tree(store.prefix(own), level).native()),
                                   "${BLD_ROOT}", store.root().native()));
  }
  os::write_file(scratch / "results.sh",
                 env::script(env::Shell::kSh, selection) + "\n" + results::script(commands, work, level));
  append(argv, {"/bin/bash", work / "results.sh"});
  os::Command command = sandbox::wrap(box, argv);
  const os::TempDir logs;
  command.log = logs / "log";
  command.timeout_seconds = project_.settings().timeout_seconds;
  if (const os::Result ended = os::run(command); !ended.ok()) {
    constexpr size_t kLinesShown = 10;
    Strings message{ended.timed_out ? "## RESULTS was ended at its time limit"
                                    : fmt::format("## RESULTS ended with status {}", ended.status)};
    for (const auto& line : os::tail(command.log, kLinesShown)) message.push_back("  | " + line);
    return {.problem = without_secrets(join(message, "\n")), .failed = true};
  }
  Strings roots;
  for (const Manifest& package : packages_) {
    for (const Artifact& artifact : package.variants) add_unique(roots, package.root + "/" + artifact.padding);
    add_unique(roots, relocate::moved_alias(package.root, static_cast<int>(package.root.size() + 1 +
                                                                           package.variants[0].padding.size())));
    add_unique(roots, package.root);
  }
  add_unique(roots, store.root().string());
  std::ranges::sort(roots, std::greater<>(), &std::string::size);
  run.output = results::read_output(scratch.path(), own, roots);
  if (!run.output) run.problem = "## RESULTS ended with status 77";
  return run;
}

}  // namespace bld::app
