#include "builder/check.hpp"

#include <fmt/format.h>

#include "builder/old_cpu.hpp"
#include "builder/verdict.hpp"
#include "isa/cpu.hpp"
#include "results/compare.hpp"
#include "results/output.hpp"
#include "store/artifact.hpp"

namespace bld::builder {
namespace {

OldCpu old_cpu_for(const Build& build) {
  return {build.job.settings, build.variant.level, build.box(false), build.folder / "files/cpu",
          build.seen_files / "cpu"};
}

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
                             manifest_with(build, build.recipe, artifact), emulator);
    if (outcome.kind != Outcome::kWantsPtrace) return outcome;
  }
}

// Only an illegal instruction counts against the package here: a check may fail for being emulated.
void check_on_old_cpu(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact, const Strings& before) {
  const OldCpu cpu = old_cpu_for(build);
  std::string obstacle = cpu.obstacle();
  std::vector<Finding>& findings = artifact.audit.findings;
  if (obstacle.empty() && cpu.is_emulated()) {
    const auto log_start = fs::file_size(build.log);
    try {
      run_check(build, attempt, artifact, before, cpu.prefix());
    } catch (const Error& error) {
      obstacle = fmt::format("on an emulated {}, {}", cpu.name(), error.what());
    }
    const os::MappedFile log(build.log);
    append(findings,
           cpu.crashes([&](const fs::path& seen) { return build.stage.on_host(seen); },
                       obstacle.empty() ? "" : log.bytes().substr(std::min<size_t>(log_start, log.bytes().size()))));
    require_clean(phases, artifact);
  }
  if (!obstacle.empty())
    return findings.push_back({Finding::Severity::kWarning, "old-cpu", "", "not tested: " + obstacle});
  findings.push_back({Finding::Severity::kAllowed, "old-cpu", "", "%check has passed on " + cpu.name()});
  artifact.audit.grade = grade::kTested;
  artifact.check = "passed";
}

// Nothing if it has ended with status 77.
std::optional<std::string> run_results(const Build& build, Attempt& attempt, const Artifact& artifact,
                                       const Strings& emulator) {
  const fs::path folder = build.folder / "files/results";
  const Manifest own = manifest_with(build, build.recipe, artifact);
  const std::string script = results::script(build.recipe.results, build.seen_files / "results");
  do {
    os::remove_tree(folder);
    fs::create_directory(folder);
  } while (run_on_package(build, attempt, "results", script, own, emulator).kind == Outcome::kWantsPtrace);
  if (fs::is_symlink(folder)) throw Error::failure("## RESULTS has replaced its folder");
  return results::read_output(folder, own, {build.stage.alias(), build.root()});
}

std::optional<std::string> repeatable_result(const Build& build, Attempt& attempt, Artifact& artifact) {
  const auto warn = [&](const std::string& text) {
    artifact.audit.findings.push_back({Finding::Severity::kWarning, "results", "", text});
  };
  const std::optional<OldCpu> cpu =
      isa::can_run(build.variant.level) ? std::nullopt : std::optional(old_cpu_for(build));
  const Strings emulator = cpu ? cpu->prefix() : Strings();
  const std::string obstacle = cpu ? cpu->obstacle() : "";
  std::optional<std::string> output = obstacle.empty() ? run_results(build, attempt, artifact, emulator) : std::nullopt;
  if (!output) warn("## RESULTS was not run: " + (obstacle.empty() ? "it ended with status 77" : obstacle));
  if (!output || &build.variant != build.package().variants.data()) return output;

  const Tolerance& tolerance = build.recipe.tolerance;
  const results::Comparison again =
      results::compare(*output, run_results(build, attempt, artifact, emulator).value_or(""), tolerance);
  const std::string problem = "the result is not repeatable: in two runs of the baseline, " + again.text();
  if (again.beyond > 0 && tolerance.given)
    throw Error::failure(problem).hint("fix its seeds, and keep times out of its output");
  if (again.differences > 0) warn(problem);
  return again.beyond > 0 ? std::nullopt : output;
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

Outcome record_results(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact) {
  if (build.recipe.results.empty() || artifact.is_withheld()) return {};
  return phases.run_logged("results", [&] {
    const std::optional<std::string> output = repeatable_result(build, attempt, artifact);
    const fs::path tree = build.stage.tree();
    build.stage.make_tree();
    store::make_real_folders(tree, fs::path(layout::kResults).parent_path());
    os::write_file(tree / layout::kResults, output.value_or(""));
    artifact.has_results = output.has_value();
    artifact.files = store::scan_tree(tree, build.root());
    return Outcome();
  });
}

}  // namespace bld::builder
