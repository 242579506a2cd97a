// The comparisons that run a package's own commands on both sides: ## RESULTS and ## BENCH.

#include "change/comparisons.hpp"

#include <fmt/format.h>

#include "app/benchmark.hpp"
#include "app/result_runs.hpp"
#include "bench/compare.hpp"
#include "isa/cpu.hpp"
#include "results/compare.hpp"

namespace bld::change {

Outputs base_results(Side& base, const Manifest& manifest, Outcome& outcome) {
  Outputs outputs;
  if (manifest.results.empty()) return outputs;
  const app::ResultRunner runner(base.project(), manifest);
  for (const auto& level : runner.levels()) {
    const app::ResultRunner::Run run = runner.run(level);
    if (!run.output) {
      outcome.notes.push_back(fmt::format("The base's {} has no result at {}: {}", manifest.name, level, run.problem));
      continue;
    }
    if (outputs.empty() &&
        results::compare(*run.output, runner.run(level).output.value_or(""), manifest.tolerance).beyond > 0) {
      outcome.notes.push_back(
          fmt::format("The result of {} is not repeatable in the base, so it is not compared.", manifest.name));
      break;
    }
    outputs[level] = *run.output;
  }
  return outputs;
}

void compare_results(const Outputs& before, Side& change, const Manifest& manifest, Outcome& outcome) {
  if (before.empty() || manifest.results.empty()) return;
  const app::ResultRunner runner(change.project(), manifest);
  for (const auto& level : runner.levels()) {
    if (!before.contains(level)) continue;
    const app::ResultRunner::Run run = runner.run(level);
    if (!run.output) {
      outcome.failures.push_back({manifest.name, level, "results", run.problem});
      continue;
    }
    const results::Comparison found = results::compare(before.at(level), *run.output, manifest.tolerance);
    if (found.differences == 0) continue;
    Difference difference{.package = manifest.name, .level = level, .kind = "results", .text = found.text()};
    for (const results::Mismatch& place : found.first) {
      difference.removed.push_back(fmt::format("line {}: {}", place.line, place.expected));
      difference.added.push_back(fmt::format("line {}: {}", place.line, place.found));
    }
    outcome.differences.push_back(std::move(difference));
    if (!manifest.tolerance.given || found.beyond == 0) continue;
    outcome.failures.push_back({manifest.name, level, "results",
                                fmt::format("its result is not the base's: {}\nthat is beyond its tolerance of {}",
                                            found.text(), results::describe(manifest.tolerance))});
  }
}

void compare_benchmarks(Side& base, Side& change, const std::string& package, Outcome& outcome) {
  const Manifest* before = base.installed(package);
  const Manifest* after = change.installed(package);
  if (before == nullptr || after == nullptr || before->hash == after->hash || after->bench.empty()) return;
  const int threshold = base.settings().ci.bench_threshold;
  for (const Variant& variant : change.plan().at(package).variants) {
    const std::string& level = variant.level;
    if (before->find(level) == nullptr || !isa::can_run(level)) continue;
    const app::BenchOutcome timed =
        app::run_benchmarks({{"base", *before, base.store(), level, base.project().system_of(*before)},
                             {"change", *after, change.store(), level, change.project().system_of(*after)}},
                            {.sandbox = change.settings().sandbox});
    for (const app::BenchProblem& problem : timed.problems) {
      const std::string text = fmt::format("'{}' gave no result: {}", problem.command, problem.message);
      if (problem.label == "change" && !problem.skipped) {
        outcome.failures.push_back({package, level, "bench", text});
      } else {
        outcome.notes.push_back(fmt::format("{} {} of the {}: {}", package, level, problem.label, text));
      }
    }
    for (const bench::Row& row : bench::compare(timed.results[0], timed.results[1], {threshold / 100.0}).rows) {
      outcome.benchmarks.push_back({package, level, row.ref.name(), row.diff, row.noise, status_name(row.status)});
      if (!row.fails) continue;
      outcome.failures.push_back(
          {package, level, "bench",
           fmt::format("{} is {:.1f}% slower, and the threshold is {}%", row.ref.name(), 100 * row.diff, threshold)});
    }
  }
}

}  // namespace bld::change
