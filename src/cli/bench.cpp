#include "app/benchmark.hpp"
#include "bench/benefit.hpp"
#include "cli/command.hpp"
#include "cli/gate.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

struct BenchArguments {
  std::string target;
  std::string against;
  Strings levels;
  std::string out;
  app::BenchOptions options;
  GateArguments gate;
};

void say_of_bench(const std::string& line) { fmt::print(stderr, "{}\n", report::printable(line)); }

Manifest with_benchmarks(Cli& cli, const std::string& target) {
  Manifest manifest = cli.project().installed(target);
  if (!manifest.bench.empty()) return manifest;
  throw Error::usage(fmt::format("{} has no benchmark", target)).hint("add a line '## BENCH COMMAND' to its spec");
}

Strings levels_to_time(Cli& cli, const BenchArguments& arguments, const Manifest& manifest) {
  Strings levels;
  for (const auto& text : words(join(arguments.levels, ","), ","))
    levels.push_back(isa::chosen_level(text, manifest.levels()));
  if (!levels.empty()) return parse_levels(levels);
  for (const Artifact& artifact : manifest.variants) {
    if (artifact.is_withheld()) continue;
    if (!cli.options().levels.empty() && !contains(cli.project().settings().levels, artifact.level)) continue;
    if (isa::can_run(artifact.level)) {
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

int run_bench(Cli& cli, BenchArguments& arguments) {
  const bench::Gate gate = arguments.gate.gate();
  const bool gated = !arguments.against.empty();
  const Manifest manifest = with_benchmarks(cli, arguments.target);
  const Strings levels = levels_to_time(cli, arguments, manifest);
  const store::Store& store = cli.project().store();
  std::vector<app::Contender> contenders;
  for (const auto& level : levels)
    contenders.push_back({arguments.target + " " + level, manifest, store, level, cli.project().system_of(manifest)});
  if (gated) {
    const Manifest other = with_benchmarks(cli, arguments.against);
    for (const auto& level : levels)
      contenders.push_back({arguments.against + " " + level, other, store, level, cli.project().system_of(other)});
  }
  arguments.options.progress = say_of_bench;
  const app::BenchOutcome outcome = app::run_benchmarks(contenders, arguments.options);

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
  const bool ok =
      comparison.passed() && !measured.rows.empty() &&
      std::ranges::all_of(outcome.problems, [](const app::BenchProblem& problem) { return problem.skipped; });

  Json json = bench::results_json(measured);
  json.update(bench::comparison_json(comparison));
  json.update({{"ok", ok}, {"levels", benefits_json(benefits)}, {"problems", tell_problems(outcome.problems)}});
  const std::string title =
      fmt::format("{} against {}", arguments.target, gated ? arguments.against : "its " + levels[0]);
  report::Section verdicts{"Variants"};
  std::string text = title + "\n\n" + bench::comparison_text(comparison);
  for (const bench::Benefit& benefit : benefits) {
    verdicts.rows.push_back({bench::benefit_text(benefit, gate)});
    text += verdicts.rows.back().front() + "\n";
  }
  if (cli.json()) {
    print_json(json);
  } else if (!measured.rows.empty()) {
    print(text);
  }
  if (measured.rows.empty()) throw Error::failure("no benchmark gave a result");
  if (!arguments.out.empty()) os::write_output_file(arguments.out, dump_json(json));
  arguments.gate.write_report(title, comparison, {verdicts});
  if (ok) require_gated_rows(comparison);
  if (gated && !cli.json() && !comparison.rows.empty()) print(bench::gate_text(comparison));
  return ok ? 0 : 1;
}

}  // namespace

void add_bench(Cli& cli) {
  const auto arguments = std::make_shared<BenchArguments>();
  auto command = cli.command("bench", "Time a package's variants, and say which bring no benefit", "bld bench xxhash",
                             [&cli, arguments] { return run_bench(cli, *arguments); });
  command.word("package", arguments->target, "PKG, PKG@VERSION or PKG/HASH")
      .option("--against", arguments->against, "PKG", "Compare with this install, level by level; fail if slower")
      .repeated("--level", arguments->levels, "L", "Time only this level; repeatable")
      .number("--seconds", arguments->options.seconds, 0, 1e6,
              "How long to repeat a command, for each level; by default 10")
      .number("--rounds", arguments->options.rounds, 3, 1000000, "Repeat exactly this often")
      .number("--timeout", arguments->options.timeout, 0, 1e6, "The seconds that one run may take; by default 600")
      .flag("--isolate", arguments->options.sandbox, "Run in the sandbox, with no network or GPU")
      .option("--out", arguments->out, "FILE", "Write the results, for 'bld compare'");
  arguments->gate.add_to(command);
}

}  // namespace bld::cli
