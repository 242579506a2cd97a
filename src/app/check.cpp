#include "app/check.hpp"

#include <fmt/format.h>

#include <list>
#include <set>

#include "base/secrets.hpp"
#include "builder/check.hpp"
#include "builder/lineage.hpp"
#include "builder/sections.hpp"
#include "env/script.hpp"
#include "plan/spec_view.hpp"
#include "trace/watch.hpp"

namespace bld::app {
namespace {

// As in the build: the package itself, and the dependencies of its build as far as they are still installed.
std::string check_environment(Project& project, const Plan& plan, const Manifest& manifest, const std::string& level) {
  env::Selection selection{.root = project.store().root(), .level = level};
  std::list<Manifest> found;
  for (const Package* dependency : plan.build_closure(plan.at(manifest.name))) {
    if (dependency->system) {
      selection.system.push_back(builder::as_dependency(plan, *dependency));
    } else if (auto installed = project.store().find(plan.directory(*dependency))) {
      selection.packages.push_back(&found.emplace_back(std::move(*installed)));
    }
  }
  // The pinned level then reaches the package's own files as a CPU's level would.
  if (builder::is_chosen_by_stand_ins(manifest, manifest.artifact_for(level)))
    return env::script(env::Shell::kSh, selection) + env::script(env::Shell::kSh, {{&manifest}, {}, selection.root});
  selection.packages.push_back(&manifest);
  return env::script(env::Shell::kSh, selection);
}

sandbox::Box check_box(Project& project, const Plan& plan, const Package& package, const fs::path& work) {
  sandbox::Box box = project.planner().platform().box();
  for (const fs::path& root : project.settings().upstreams) box.mounts.push_back(sandbox::Mount::read_only(root));
  box.mounts.push_back(sandbox::Mount::read_only(project.store().root()));
  for (const Package* dependency : plan.build_closure(package)) {
    if (dependency->system) project.planner().platform().show_prefix(box, dependency->system->prefix);
  }
  if (package.sees_specs) {
    plan::SpecView::of(project.settings(), package).copy_to(work / "specs");
    box.mounts.insert(box.mounts.begin(), {sandbox::Mount::Kind::kWritable, work / "specs", package.spec_folder});
  }
  box.mounts.push_back({sandbox::Mount::Kind::kWritable, work, work});
  box.env.insert({{"TMPDIR", work / "tmp"},
                  {"RPM_INSTALL_PREFIX", project.store().root()},
                  {"CMS_INSTALL_PREFIX", project.store().root()}});
  return box;
}

// A file of the build that the check has looked for in vain, or nothing.
std::string missed_file(const std::vector<os::Access>& accesses, const BuildPaths& paths, const fs::path& start,
                        const Artifact& artifact, bool failed) {
  std::set<std::string> written;
  for (const os::Access& access : accesses) {
    if (access.writes()) written.insert(access.path);
  }
  for (const os::Access& access : accesses) {
    const fs::path path = access.path;
    if (failed && access.kind == os::Access::Kind::kList && path / "" == start / "" && !artifact.check_folder.empty())
      return "its list of files";
    if (access.stamp != os::Access::kAbsent || written.contains(access.path)) continue;
    // An earlier release did not record what the folder held.
    const bool was_there = os::is_within(path, start) && artifact.observed != Observed::kNothing
                               ? contains(artifact.check_folder, *path.lexically_relative(start).begin())
                               : failed;
    if (was_there && (os::is_within(path, paths.build) || os::is_within(path, paths.sources))) return path.filename();
  }
  return "";
}

}  // namespace

CheckResult check_installed(Project& project, const Plan& plan, const Manifest& manifest, const Artifact& artifact) {
  const Package& package = plan.at(manifest.name);
  const Variant& variant = package.variant_for(artifact.level);
  if (variant.level != artifact.level) return {"not run", "", "that level is not among 'levels'"};
  if (artifact.mixing.needs_machine) return {"not run", "", "its build needs another machine"};
  if (artifact.is_withheld()) return {"not run", "", "the baseline serves at that level"};

  const store::Lease lease(project.store(), plan.directories());
  const os::TempDir scratch;
  const fs::path work = fs::canonical(scratch.path());
  const BuildPaths paths = builder::paths_below(work, {}, {});
  const Recipe recipe = project.expand(plan, package, variant, work);
  if (recipe.check.empty()) return {"not run", "", "the spec has no %check"};

  const fs::path start = (paths.build / recipe.source_folder).lexically_normal();
  for (const fs::path& folder : {start, paths.sources, paths.tmp}) fs::create_directories(folder);
  sandbox::Box box = check_box(project, plan, package, work);
  box.env.merge(builder::level_variables(plan, package, variant));
  box.network = recipe.network && !project.settings().offline;
  box.cwd = start;
  const builder::OldCpu cpu(project.settings(), variant.level, box, work / "cpu", work / "cpu");
  if (!cpu.obstacle().empty()) return {"not run", "", cpu.obstacle()};

  os::write_file(work / "check.sh",
                 fmt::format("set -e\n{}\n{}\n{}", os::read_file(project.settings().libexec / "prelude.sh"),
                             check_environment(project, plan, manifest, variant.level), builder::check_script(recipe)));
  Strings argv = cpu.prefix();
  append(argv, {"/bin/bash", work / "check.sh"});
  trace::Watch watch = trace::Watch::of_section(project.settings().libexec / "bld-shim", {});
  const auto run = [&] {
    os::Command command = watch.wrap(box, argv);
    command.log = work / "log";
    command.timeout_seconds = project.settings().timeout_seconds;
    return os::run(command);
  };
  os::Result ended = run();
  std::vector<os::Access> accesses = watch.take();
  if (trace::has_kind(accesses, os::Access::Kind::kTraces)) {
    for (const fs::path& folder : {start, paths.tmp}) {
      os::remove_tree(folder);
      fs::create_directories(folder);
    }
    watch.turn_off();
    ended = run();
  }

  append(accesses, cpu.accesses());

  const auto on_host = [&](const fs::path& seen) {
    return fs::exists(seen) && has_text(seen.native(), "/" + plan.arch + "/") ? seen : fs::path();
  };
  Strings message;
  for (const Finding& crash : cpu.crashes(on_host)) message.push_back(describe(crash));
  if (const std::string missed = missed_file(accesses, paths, start, artifact, !ended.ok());
      message.empty() && !missed.empty()) {
    return {"not run", cpu.name(),
            fmt::format("%check needs the build folder ({}), so it runs only in the build", missed)};
  }
  if (message.empty() && !ended.ok()) {
    message.push_back(ended.timed_out ? "%check was ended at its time limit"
                                      : fmt::format("%check ended with status {}", ended.status));
    constexpr size_t kLinesShown = 20;
    for (const auto& line : os::tail(work / "log", kLinesShown)) message.push_back("  | " + line);
  }
  return {message.empty() ? "passed" : "failed", cpu.name(), without_secrets(join(message, "\n"))};
}

}  // namespace bld::app
