#include "change/comparisons.hpp"

#include <fmt/format.h>

#include "app/benchmark.hpp"
#include "bench/compare.hpp"
#include "isa/cpu.hpp"

namespace bld::change {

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
