#include <fmt/format.h>
#include "builder/check.hpp"
#include "builder/phases.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"
#include "results/compare.hpp"
#include "results/output.hpp"
#include "store/artifact.hpp"

namespace bld::builder {
namespace {

void warn_of_result(Artifact& artifact, const std::string& text) {
  artifact.audit.findings.push_back({Finding::Severity::kWarning, "results", "", text});
}

// Nothing, and a warning, if it cannot run here.
std::optional<std::string> run_results(const Build& build, Attempt& attempt, Artifact& artifact,
                                       const std::string& level) {
  TestRun run{manifest_with(build, build.recipe, artifact), level};
  std::vector<const Manifest*> packages = build.visible.packages;
  packages.push_back(&run.own);
  if (needs_emulated_cpu(packages, level)) {
    const OldCpu cpu = old_cpu_for(build, level);
    if (cpu.obstacle().empty()) run.emulator = cpu.prefix();
    if (!cpu.obstacle().empty() && !isa::can_run(level))
      return warn_of_result(artifact, "## RESULTS was not run: " + cpu.obstacle()), std::nullopt;
  }
  const fs::path folder = build.folder / "files/results";
  const std::string script = results::script(build.recipe.results, build.seen_files / "results", level);
  do {
    os::remove_tree(folder);
    fs::create_directory(folder);
  } while (run_on_package(build, attempt, "results", script, run).kind == Outcome::kWantsPtrace);
  if (fs::is_symlink(folder)) throw Error::failure("## RESULTS has replaced its folder");
  std::optional<std::string> output = results::read_output(folder, run.own, {build.stage.alias(), build.root()});
  if (!output) warn_of_result(artifact, "## RESULTS was not run: it ended with status 77");
  return output;
}

// Whether the baseline's result is one that others can be held against.
bool is_fit_to_compare(const Build& build, Attempt& attempt, Artifact& artifact, const std::string& output) {
  const Tolerance& tolerance = build.recipe.tolerance;
  const auto object = [&](const std::string& problem, bool fails, const char* hint) {
    if (fails && tolerance.given) throw Error::failure(problem).hint(hint);
    warn_of_result(artifact, problem);
  };
  const results::Comparison again =
      results::compare(output, run_results(build, attempt, artifact, build.variant.level).value_or(""), tolerance);
  if (again.values == 0 && (tolerance.given || trim(output).empty())) {
    object("## RESULTS prints no number on its standard output, so there is no result to compare", true,
           "print the numbers there; '2>&1' after the command takes those of its standard error");
  }
  if (again.differences > 0) {
    object("the result is not repeatable: in two runs of the baseline, " + again.text(), again.beyond > 0,
           "fix its seeds, and keep times out of its output");
  }
  return again.beyond == 0;
}

// A package of one level gives other results where its libraries have more.
void compare_dependencies_levels(const Build& build, Attempt& attempt, Artifact& artifact, const std::string& output) {
  std::set<const Level*> levels;
  for (const Package* dependency : build.job.plan.run_closure(build.package())) {
    for (size_t i = 1; i < dependency->variants.size(); ++i) levels.insert(&parse_level(dependency->variants[i].level));
  }
  for (const Level* higher : levels) {
    const std::string level(higher->name);
    if (const auto found = run_results(build, attempt, artifact, level)) {
      judge_result(output, *found, build.recipe.tolerance, "its result on the libraries of " + level, artifact.level,
                   artifact.audit);
    }
  }
}

}  // namespace

Outcome record_results(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact) {
  if (build.recipe.results.empty() || artifact.is_withheld()) return {};
  return phases.run_logged("results", [&] {
    std::optional<std::string> output = run_results(build, attempt, artifact, build.variant.level);
    const bool is_baseline = &build.variant == build.package().variants.data();
    if (output && is_baseline && !is_fit_to_compare(build, attempt, artifact, *output)) output.reset();
    if (output && !build.package().vectorized) compare_dependencies_levels(build, attempt, artifact, *output);
    require_clean(phases, artifact);
    const fs::path tree = build.stage.tree();
    build.stage.make_tree();
    store::make_real_folders(tree, fs::path(layout::kResults).parent_path());
    os::write_file(tree / layout::kResults, output.value_or(""));
    artifact.has_results = output.has_value();
    artifact.files = build.scan(tree);
    return Outcome();
  });
}

void judge_result(std::string_view of_baseline, std::string_view found, const Tolerance& tolerance,
                  const std::string& subject, const std::string& baseline, AuditReport& report) {
  const results::Comparison comparison = results::compare(of_baseline, found, tolerance);
  if (comparison.differences == 0) return;
  Finding finding{Finding::Severity::kWarning, "results", "",
                  fmt::format("{} is not that of {}: {}", subject, baseline, comparison.text())};
  if (!tolerance.given) {
    finding.message += "\n  hint: 'bld results' names the cause";
  } else if (comparison.beyond == 0) {
    finding.severity = Finding::Severity::kAllowed;
  } else {
    finding.severity = Finding::Severity::kError;
    finding.message += fmt::format(
        "\n  that is beyond its tolerance of {}\n  hint: to learn the cause, build it with 'tolerance: false' under "
        "'packages', and run 'bld results'",
        results::describe(tolerance));
  }
  add_unique(report.findings, finding);
}

bool needs_emulated_cpu(const std::vector<const Manifest*>& packages, const std::string& level) {
  const auto dispatches = [&](const Manifest* package) {
    return std::ranges::count(package->artifact_for(level).audit.findings, "instructions", &Finding::check) > 0;
  };
  const bool has_more = std::ranges::any_of(kLevels, [&](const Level& other) {
    const Level& own = parse_level(level);
    return other.machine == own.machine && !other.runs_on(own) && isa::can_run(other.name);
  });
  return !isa::can_run(level) || (has_more && std::ranges::any_of(packages, dispatches));
}

}  // namespace bld::builder
