#include "engine/package_build.hpp"

#include "engine/describe.hpp"
#include "engine/shared_prep.hpp"
#include "env/toolfiles.hpp"
#include "sched/graph.hpp"

namespace bld::engine {

Dependencies installed_of(const Plan& plan, const std::vector<const Package*>& closure, const Decisions& decisions) {
  Dependencies dependencies;
  for (const Package* package : closure) {
    if (package->system) {
      dependencies.system.push_back(as_dependency(plan, *package));
    } else {
      dependencies.packages.push_back(&decisions.at(package->name).installed.value());
    }
  }
  return dependencies;
}

bool prepare_all(const Context& context, std::list<VariantBuild>& builds) {
  const sched::Jobserver::Slot slot(context.jobs);
  if (!std::all_of(builds.begin(), builds.end(), [](VariantBuild& build) { return build.prepare(); })) return false;
  if (builds.size() < 2) return true;
  const std::string& prep = builds.front().recipe().prep;
  if (prep.empty() || !is_independent_of_level(prep)) return true;
  std::vector<VariantBuild*> others;
  for (VariantBuild& build : builds) {
    if (build.recipe().prep != prep) return true;
    if (&build != &builds.front()) others.push_back(&build);
  }
  return builds.front().prep_for(others);
}

bool build_all(const Context& context, std::list<VariantBuild>& builds) {
  Siblings siblings{static_cast<int>(builds.size())};
  std::vector<sched::Task> tasks;
  for (VariantBuild& build : builds) {
    tasks.push_back({[&context, &siblings, &build] {
      const bool ok = build.build(siblings);
      if (!ok && !context.keep_going) siblings.abandoned = true;
      return ok;
    }});
  }
  // One more than there are jobs waits for a slot, which a variant that steps aside lends it.
  const int jobs = context.settings.jobs;
  return sched::run_tasks(tasks, {jobs > 1 ? jobs + 1 : 1}, context.keep_going);
}

std::vector<store::StagedArtifact> kept_artifacts(const Context& context, const Package& package,
                                                  const Decision& decision, const Sources* sources,
                                                  const fs::path& scratch) {
  std::vector<store::StagedArtifact> kept;
  if (!decision.installed) return kept;
  for (const Artifact& artifact : decision.installed->variants) {
    bool replaced = false;
    bool planned = false;
    for (size_t i = 0; i < package.variants.size(); ++i) {
      if (package.variants[i].level != artifact.level) continue;
      planned = true;
      replaced = decision.variants[i].action == Action::kBuild;
    }
    if (replaced || (!planned && !package.vectorized)) continue;
    if (sources != nullptr && !sources->match(artifact)) {
      if (!planned) continue;
      throw Error::failure("another run has just installed this package from other archives").hint("run bld again");
    }
    const fs::path folder = scratch / ("kept-" + artifact.level);
    kept.push_back(store::extract_artifact(context.store, *decision.installed, artifact, folder));
  }
  return kept;
}

Manifest install_artifacts(const Context& context, const Package& package, Manifest manifest,
                           std::vector<store::StagedArtifact> artifacts) {
  const auto warn = warner(context.events, package.name);
  Strings notes;
  manifest.variants = {artifacts.front().artifact};
  manifest.toolfiles = context.snapshot.toolfiles_of(package).fillable(manifest, &notes);
  for (const auto& note : notes) context.events.emit(event::Note{package.name, "", false, note});
  manifest.variants.clear();
  return store::install(context.store, manifest, std::move(artifacts), context.settings.libexec / "bld-launcher", warn);
}

std::optional<Manifest> build_package(const Context& context, const Package& package, const Decision& decision,
                                      const Decisions& decisions, const Sources* sources) {
  const fs::path work_folder = context.store.work_folder(package.name);
  Phases phases(context.events, package.name);
  Dependencies visible;
  Dependencies linked;
  std::list<VariantBuild> builds;
  std::vector<store::StagedArtifact> artifacts;

  const bool set_up = phases.run("setup", [&] {
    Workspace::discard_all(work_folder);

    artifacts = kept_artifacts(context, package, decision, sources, work_folder);
    if (decision.action != Action::kBuild) return;
    visible = installed_of(context.plan, context.plan.build_closure(package), decisions);
    linked = installed_of(context.plan, context.plan.run_closure(package), decisions);
    for (size_t i = 0; i < package.variants.size(); ++i) {
      if (decision.variants[i].action != Action::kBuild) continue;
      builds.emplace_back(context, package, package.variants[i], visible, linked, *sources);
    }
  });
  if (!set_up || !prepare_all(context, builds) || !build_all(context, builds)) return std::nullopt;

  const bool new_baseline = decision.variants.front().action == Action::kBuild;
  Manifest manifest = new_baseline ? builds.front().manifest() : *decision.installed;
  const fs::path baseline_tree = new_baseline ? builds.front().tree() : artifacts.front().tree();
  // All are compared before any is moved, so that a refusal leaves each workspace whole for `bld shell`.
  bool alike = true;
  for (VariantBuild& build : builds) alike = build.compare(baseline_tree) && alike;
  if (!alike) return std::nullopt;

  const bool installed = phases.run("store", [&] {
    for (VariantBuild& build : builds) artifacts.push_back(build.take_artifact());
    manifest = install_artifacts(context, package, manifest, std::move(artifacts));
    Workspace::discard_all(work_folder);
  });
  return installed ? std::optional(std::move(manifest)) : std::nullopt;
}

}  // namespace bld::engine
