#include "change/comparisons.hpp"

#include <fmt/format.h>

#include "app/result_runs.hpp"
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

}  // namespace bld::change
