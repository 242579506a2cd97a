#include "app/benchmark.hpp"
#include "bench/compare.hpp"
#include "cli/command.hpp"
#include "cli/gate.hpp"
#include "isa/level.hpp"

namespace bld::cli {
namespace {

void say_of_bench(const std::string& line) { fmt::print(stderr, "{}\n", report::printable(line)); }

Manifest with_benchmarks(Cli& cli, const std::string& target) {
  Manifest manifest = cli.project().hold(cli.project().installed(target));
  if (!manifest.bench.empty()) return manifest;
  throw Error::usage(fmt::format("{} has no benchmark", target)).hint("add a line '## BENCH COMMAND' to its spec");
}

Strings levels_to_time(Cli& cli, const Manifest& manifest) {
  Strings levels;
  for (const auto& text : words(join(cli.list("--level"), ","), ","))
    levels.push_back(isa::chosen_level(text, manifest.levels()));
  if (!levels.empty()) return parse_levels(levels);
  for (const Artifact& artifact : manifest.variants) {
    if (artifact.is_withheld()) continue;
    if (!cli.options().levels.empty() && !contains(cli.project().settings().levels, artifact.level)) continue;
    // An emulator's times say nothing of a level.
    if (contains(isa::this_cpu().levels, artifact.level)) {
      levels.push_back(artifact.level);
    } else {
      say_of_bench(fmt::format("leaving out {}, which this machine cannot run", artifact.level));
    }
  }
  if (levels.empty()) throw Error::failure("there is no level to time").hint("see 'bld list' and 'bld cpu'");
  return parse_levels(levels);
}

// One side of a comparison over all levels: each case's name starts with its level.
void add_level(bench::Results& all, const bench::Results& results, const std::string& level) {
  all.machine = results.machine;
  for (bench::Measurement row : results.rows) {
    row.case_name = trim(level + " " + row.case_name);
    all.rows.push_back(std::move(row));
  }
}

Json benefits_json(const std::vector<bench::Benefit>& benefits) {
  Json all = Json::array();
  for (const bench::Benefit& benefit : benefits) {
    all.push_back({{"level", benefit.level},
                   {"over", benefit.over},
                   {"benefit", benefit.gains},
                   {"best", benefit.best},
                   {"worst", benefit.worst},
                   {"noise", benefit.noise}});
  }
  return all;
}

// Shows them on stderr, and returns them for the JSON.
Json tell_problems(const std::vector<app::BenchProblem>& problems) {
  Json all = Json::array();
  for (const app::BenchProblem& problem : problems) {
    say_of_bench(fmt::format("{}: '{}' for {}: {}", problem.skipped ? "skipped" : "error", problem.command,
                             problem.label, problem.message));
    all.push_back({{"contender", problem.label},
                   {"command", problem.command},
                   {"message", problem.message},
                   {"skipped", problem.skipped}});
  }
  return all;
}

int run_bench(Cli& cli) {
  const bench::Gate gate = read_gate(cli);
  const std::string target = cli.text("package");
  const std::string against = cli.text("--against");
  const bool gated = !against.empty();
  const Manifest manifest = with_benchmarks(cli, target);
  const Strings levels = levels_to_time(cli, manifest);
  std::vector<app::Contender> contenders;
  const auto enter = [&](const std::string& name, const Manifest& package) {
    for (const auto& level : levels)
      contenders.push_back(
          {name + " " + level, package, cli.project().store(), level, cli.project().system_of(package)});
  };
  enter(target, manifest);
  if (gated) enter(against, with_benchmarks(cli, against));
  const app::BenchOptions usual;
  const app::BenchOutcome outcome = app::run_benchmarks(
      contenders, {cli.has("--isolate"), cli.number("--rounds", usual.rounds), cli.number("--seconds", usual.seconds),
                   cli.number("--timeout", usual.timeout), say_of_bench});

  bench::Results measured;
  bench::Results ref;
  bench::Results cmp;
  for (size_t i = 0; i < levels.size(); ++i) {
    add_level(measured, outcome.results[i], levels[i]);
    // A single level is shown against itself, for its time and noise.
    if (!gated && i == 0 && levels.size() > 1) continue;
    add_level(ref, outcome.results[gated ? levels.size() + i : 0], levels[i]);
    add_level(cmp, outcome.results[i], levels[i]);
  }
  bench::Comparison comparison = bench::compare(ref, cmp, gate);
  // A slow variant is advice to its maintainer, not a failure.
  for (bench::Row& row : comparison.rows) row.fails &= gated;
  const auto benefits = gated ? std::vector<bench::Benefit>{} : bench::benefits(levels, outcome.results, gate);
  const bool ok = comparison.passed() && !measured.rows.empty() &&
                  std::ranges::all_of(outcome.problems, &app::BenchProblem::skipped);

  Json json = bench::results_json(measured);
  json.update(bench::comparison_json(comparison));
  json.update({{"ok", ok}, {"levels", benefits_json(benefits)}, {"problems", tell_problems(outcome.problems)}});
  const std::string title = fmt::format("{} against {}", target, gated ? against : "its " + levels[0]);
  report::Section verdicts{"Variants"};
  std::string text = title + "\n\n" + bench::comparison_text(comparison);
  for (const bench::Benefit& benefit : benefits) {
    verdicts.rows.push_back({bench::benefit_text(benefit, gate)});
    text += verdicts.rows.back().front() + "\n";
  }
  cli.answer(json, measured.rows.empty() ? "" : text);
  if (measured.rows.empty()) throw Error::failure("no benchmark gave a result");
  if (!cli.text("--out").empty()) os::write_output_file(cli.text("--out"), dump_json(json));
  write_ratio_plot(cli, title, comparison, {verdicts});
  if (ok) require_gated_rows(comparison);
  if (gated && !cli.json() && !comparison.rows.empty()) print(bench::gate_text(comparison));
  return ok ? 0 : 1;
}

const Registered kBench(
    {"bench", "Time a package's variants, and say which bring no benefit", "bld bench xxhash", run_bench,
     with_gate_options({arg::word("package", "PKG, PKG@VERSION or PKG/HASH"),
                        arg::option("--against", "PKG", "Compare with this install, level by level; fail if slower"),
                        arg::repeated("--level", "L", "Time only this level; repeatable"),
                        arg::number("--seconds", "X", 0, 1e6,
                                    "How long to repeat a command, for each level; by default 10"),
                        arg::number("--rounds", "N", 3, 1e6, "Repeat exactly this often"),
                        arg::number("--timeout", "X", 0, 1e6, "The seconds that one run may take; by default 600"),
                        arg::flag("--isolate", "Run in the sandbox, with no network or GPU"),
                        arg::option("--out", "FILE", "Write the results, for 'bld compare'")})});

}  // namespace
}  // namespace bld::cli
