#include "engine/assemble.hpp"

#include <unistd.h>

#include <fmt/format.h>
#include "audit/levels.hpp"
#include "base/layout.hpp"
#include "builder/lineage.hpp"
#include "builder/verdict.hpp"
#include "finish/binding.hpp"
#include "isa/level_table.hpp"
#include "os/files.hpp"
#include "results/compare.hpp"
#include "store/artifact.hpp"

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
  const Tolerance& tolerance = arrival.manifest.tolerance;
  const results::Comparison found =
      results::compare(os::MappedFile(baseline_tree / layout::kResults).bytes(),
                       os::MappedFile(arrival.tree / layout::kResults).bytes(), tolerance);
  if (found.differences == 0) return;
  Finding finding{Finding::Severity::kWarning, "results", "",
                  fmt::format("its result is not that of {}: {}", baseline.level, found.text())};
  if (!tolerance.given) {
    finding.message += "\n  hint: 'bld results' names the cause";
  } else if (found.beyond == 0) {
    finding.severity = Finding::Severity::kAllowed;
  } else {
    finding.severity = Finding::Severity::kError;
    finding.message += fmt::format(
        "\n  that is beyond its tolerance of {}\n  hint: to learn the cause, build it with 'tolerance: false' under "
        "'packages', and run 'bld results'",
        results::describe(tolerance));
  }
  add_unique(arrival.artifact.audit.findings, finding);
}

bool agrees(const Assembly& assembly, Arrival& arrival, const Artifact& baseline, const fs::path& baseline_tree) {
  Artifact& artifact = arrival.artifact;
  Phases phases(assembly.events, assembly.package.name, artifact.level, arrival.log);
  if (arrival.has_shell) phases.offer_shell();
  const auto compare = [&] {
    // No variant's own build can know that the baseline's has written other headers.
    if (artifact.mixing.rule == Mixing::kFree && !arrival.manifest.mixes_levels && !artifact.library_dirs.empty()) {
      if (const std::string name = audit::differing_header(baseline, baseline_tree, artifact, arrival.tree);
          !name.empty()) {
        artifact.mixing = {Mixing::kBound, name + " differs by level"};
        artifact.lineage.content.clear();
        finish::bind_to_level(arrival.tree, artifact.level);
        artifact.files = store::scan_tree(arrival.tree, assembly.store.root());
      }
    }
    for (const Finding& finding :
         audit::compare_with_baseline(baseline_tree, arrival.tree, artifact.level, artifact.is_bound())) {
      add_unique(artifact.audit.findings, finding);
    }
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
