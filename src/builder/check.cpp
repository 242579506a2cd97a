#include "builder/check.hpp"
#include <fmt/format.h>
#include "builder/phases.hpp"
#include "isa/cpu.hpp"

namespace bld::builder {
namespace {

// `before` is what the build folder held after %install. What an earlier run of %check has left could spare this one
// its work, or be in its way.
Outcome run_check(const Build& build, Attempt& attempt, const Artifact& artifact, const Strings& before,
                  const Strings& emulator = {}) {
  for (Outcome outcome;;) {
    for (const auto& name :
         attempt.memory.contains("check") || !outcome.ok() ? os::list_tree(build.build_folder()) : Strings()) {
      if (!std::ranges::binary_search(before, name)) os::remove_tree(build.build_folder() / name);
    }
    outcome = run_on_package(build, attempt, "check", check_script(build.recipe),
                             {manifest_with(build, build.recipe, artifact), build.variant.level, emulator});
    if (outcome.kind != Outcome::kWantsPtrace) return outcome;
  }
}

// The oldest CPU of a level, for the tests of that build.
OldCpu old_cpu_for(const Build& build, const std::string& level) {
  return {build.job.settings, level, build.test_box(), build.folder / "files/cpu", build.seen_files / "cpu"};
}

// Only an illegal instruction counts against the package here: a check may fail for being emulated.
void check_on_old_cpu(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact, const Strings& before) {
  const OldCpu cpu = old_cpu_for(build, build.variant.level);
  std::string obstacle = cpu.obstacle();
  std::vector<Finding>& findings = artifact.audit.findings;
  if (obstacle.empty() && cpu.is_emulated()) {
    try {
      run_check(build, attempt, artifact, before, cpu.prefix());
    } catch (const Error& error) {
      obstacle = fmt::format("on an emulated {}, {}", cpu.name(), error.what());
    }
    append(findings, cpu.crashes([&](const fs::path& seen) { return build.stage.on_host(seen); }));
    require_clean(phases, artifact);
  }
  if (!obstacle.empty())
    return findings.push_back({Finding::Severity::kWarning, "old-cpu", "", "not tested: " + obstacle});
  findings.push_back({Finding::Severity::kAllowed, "old-cpu", "", "%check has passed on " + cpu.name()});
  artifact.audit.grade = grade::kTested;
  artifact.check = "passed";
}

}  // namespace

Outcome check_variant(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact) {
  if (build.recipe.check.empty() || artifact.is_withheld()) return {};
  const Strings before = os::list_tree(build.build_folder());
  for (const fs::path& entry : store::entries_of(build.build_folder() / build.recipe.source_folder))
    artifact.check_folder.push_back(entry.filename());

  artifact.check = "skipped";
  Outcome outcome;
  if (isa::can_run(build.variant.level)) {
    outcome = phases.run_logged("check", [&] { return run_check(build, attempt, artifact, before); });
    if (!outcome.ok()) return outcome;
    artifact.check = "passed";
    artifact.check_memory = attempt.memory["check"];
  }
  if (artifact.audit.grade == grade::kAssumed)
    outcome = phases.run("old-cpu", [&] { check_on_old_cpu(build, attempt, phases, artifact, before); });
  if (artifact.check == "skipped")
    phases.note(fmt::format("%check is skipped: this machine cannot run {}", build.variant.level));
  return outcome;
}

}  // namespace bld::builder
