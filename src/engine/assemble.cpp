#include "engine/assemble.hpp"

#include <unistd.h>

#include <list>

#include "audit/levels.hpp"
#include "base/layout.hpp"
#include "builder/check.hpp"
#include "builder/lineage.hpp"
#include "builder/mixing.hpp"
#include "builder/phases.hpp"
#include "isa/level.hpp"
#include "os/files.hpp"

namespace bld::engine {
namespace {

using builder::Phases;

// Levels that this run did not ask for stay too, while the package has levels and they are of the same archives.
bool stays(const Artifact& artifact, const Package& package, const std::vector<Arrival>& arrivals) {
  const auto replaces = [&](const Arrival& arrival) { return arrival.artifact.level == artifact.level; };
  const Variant& planned = package.variant_for(artifact.level);
  if (std::ranges::any_of(arrivals, replaces) || (planned.level != artifact.level && !package.vectorized)) return false;
  if (arrivals.empty() || are_same_archives(artifact.sources, arrivals[0].artifact.sources)) return true;
  if (planned.key != artifact.key) return false;
  throw Error::failure("another run has just installed this package from other archives").hint("run bld again");
}

void compare_results(Arrival& arrival, const Artifact& baseline, const fs::path& baseline_tree) {
  if (!baseline.has_results || !arrival.artifact.has_results) return;
  builder::judge_result(os::MappedFile(baseline_tree / layout::kResults).bytes(),
                        os::MappedFile(arrival.tree / layout::kResults).bytes(), arrival.manifest.tolerance,
                        "its result", baseline.level, arrival.artifact.audit);
}

// The baseline's build may show that a variant follows the level in more than its own build could see.
void judge_beside_baseline(const store::Store& store, Arrival& arrival, const Artifact& baseline,
                           const fs::path& baseline_tree) {
  Artifact& artifact = arrival.artifact;
  const builder::LevelTree own{&arrival.manifest, &artifact, arrival.tree};
  const LevelEvidence evidence = builder::beside_baseline(own, {&arrival.manifest, &baseline, baseline_tree});
  if (evidence == artifact.mixing.evidence) return;
  std::list<Manifest> found;
  std::vector<builder::LevelTree> dependencies;
  for (const Dependency& dependency : arrival.manifest.dependencies) {
    if (dependency.directory.empty()) continue;
    const Manifest& package = found.emplace_back(store.find(dependency.directory).value());
    dependencies.push_back(
        {&package, &package.artifact_for(artifact.level), package.tree(store.prefix(package), artifact.level)});
  }
  const Mixing now = builder::judge_mixing(evidence, own, dependencies, baseline.level);
  const Mixing before = artifact.mixing;
  artifact.mixing.evidence = now.evidence;
  if (!builder::is_stricter(before, now)) artifact.mixing = now;
  if (artifact.mixing.rule == before.rule) return;
  artifact.lineage.content.clear();
  builder::apply_mixing(artifact, arrival.tree, store.root());
  if (artifact.is_withheld()) artifact.audit = builder::audit_of_withheld(artifact);
}

bool agrees(const Assembly& assembly, Arrival& arrival, const Artifact& baseline, const fs::path& baseline_tree) {
  Artifact& artifact = arrival.artifact;
  Phases phases(assembly.events, assembly.package.name, artifact.level, arrival.log);
  if (arrival.has_shell) phases.offer_shell();
  const auto compare = [&] {
    judge_beside_baseline(assembly.store, arrival, baseline, baseline_tree);
    if (artifact.is_withheld()) return;
    const bool has_filters = loader_chooses(arrival.artifact.level, arrival.manifest.input("host glibc"));
    for (const Finding& finding :
         audit::compare_with_baseline(baseline_tree, arrival.tree, artifact.level, artifact.mixing, has_filters))
      add_unique(artifact.audit.findings, finding);
    compare_results(arrival, baseline, baseline_tree);
    require_clean(phases, artifact);
  };
  if (arrival.tree != baseline_tree && !artifact.is_withheld() && !phases.run("compare", compare).ok()) return false;
  artifact.seconds.insert(phases.seconds().begin(), phases.seconds().end());
  if (!arrival.log.empty() && artifact.audit.count(Finding::Severity::kWarning) > 0) {
    phases.note(builder::list_findings(artifact.audit, Finding::Severity::kWarning), true);
  }
  report_variant(phases, artifact);
  return true;
}

std::optional<Manifest> assemble_in(const fs::path& scratch, const Assembly& assembly,
                                    const std::optional<Manifest>& installed, std::vector<Arrival>& arrivals) {
  const Package& package = assembly.package;
  Phases phases(assembly.events, package.name);
  const bool new_baseline = !arrivals.empty() && arrivals[0].artifact.level == package.variants[0].level;
  const auto differs = [&](const Arrival& arrival) {
    return !are_same_archives(arrival.artifact.sources, arrivals[0].artifact.sources);
  };
  const bool mixed = std::ranges::any_of(arrivals, differs);

  std::vector<store::StagedArtifact> artifacts;
  const auto gather = [&] {
    if (mixed) throw Error::failure("its levels were built from different archives").hint("pin them with 'bld lock'");
    if (!installed) throw Error::failure("it was removed during this run").hint("run bld again");
    for (const Artifact& artifact : installed->variants) {
      if (!stays(artifact, package, arrivals)) continue;
      artifacts.push_back(store::extract_artifact(assembly.store, *installed, artifact, scratch / artifact.level));
    }
  };
  if ((installed || mixed || !new_baseline) && !phases.run("gather", gather).ok()) return std::nullopt;

  const fs::path baseline_tree = new_baseline ? arrivals[0].tree : artifacts.at(0).tree();
  const Artifact& baseline = new_baseline ? arrivals[0].artifact : artifacts.at(0).artifact;
  bool alike = true;
  for (Arrival& arrival : arrivals) alike = agrees(assembly, arrival, baseline, baseline_tree) && alike;
  if (!alike) return std::nullopt;

  Manifest manifest = new_baseline ? arrivals[0].manifest : installed.value();
  const auto install = [&] {
    for (const Arrival& arrival : arrivals) {
      store::StagedArtifact& staged = artifacts.emplace_back(arrival.take(arrival.artifact));
      if (staged.artifact.lineage.content.empty() && staged.artifact.observed == Observed::kAll)
        builder::complete_lineage(staged, assembly.store.root());
    }
    manifest.variants = {new_baseline ? arrivals[0].artifact : artifacts[0].artifact};
    Strings notes;
    manifest.toolfiles = assembly.toolfiles.fillable(manifest, &notes);
    for (const auto& note : notes) phases.note(note);
    manifest = store::install(
        assembly.store, manifest, std::move(artifacts), assembly.libexec / "bld-launcher",
        [&](const std::string& text) { phases.note(text, true); }, assembly.system);
  };
  return phases.run("store", install).ok() ? std::optional(std::move(manifest)) : std::nullopt;
}

}  // namespace

std::optional<Manifest> assemble(const Assembly& assembly, const std::optional<Manifest>& installed,
                                 std::vector<Arrival> arrivals) {
  const fs::path work_folder = assembly.store.work_folder(assembly.package.name);
  std::optional<Manifest> manifest = assemble_in(os::TempDir(work_folder).path(), assembly, installed, arrivals);
  // It stays if it holds a build.
  ::rmdir(work_folder.c_str());
  return manifest;
}

bool assemble(const builder::Job& job, builder::Machine& machine, const std::optional<Manifest>& installed,
              std::vector<Arrival> arrivals) {
  std::ranges::sort(arrivals, {}, [](const Arrival& arrival) { return find_level(arrival.artifact.level); });
  const Assembly assembly{machine.store,        job.package(),  job.toolfiles,
                          job.settings.libexec, machine.events, machine.platform.sysroot()};
  return assemble(assembly, installed, std::move(arrivals)).has_value();
}

}  // namespace bld::engine
