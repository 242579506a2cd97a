#include <cmath>

#include "cli/gate.hpp"

namespace bld::cli {
namespace {

bench::Results load_results(const std::string& file) {
  if (!fs::exists(file) || fs::is_directory(file)) throw Error::usage("there is no such file").at({file});
  bench::Results results = bench::read_results(os::read_file(file), file);
  if (results.rows.empty())
    throw Error::usage("it holds no time").at({file}).hint("skipped and failed cases have none");
  return results;
}

int compare_files(const Cli& cli) {
  const bench::Gate gate = read_gate(cli);
  const bench::Results ref = load_results(cli.text("ref"));
  const bench::Results cmp = load_results(cli.text("new"));
  if (!ref.machine.empty() && !cmp.machine.empty() && ref.machine != cmp.machine) {
    const std::string both = report::printable(fmt::format("'{}' and '{}'", ref.machine, cmp.machine));
    fmt::print(stderr, "warning: the results come from different machines, {}\n", both);
  }
  const bench::Comparison comparison = bench::compare(ref, cmp, gate);
  cli.answer(bench::comparison_json(comparison), bench::comparison_text(comparison));
  require_gated_rows(comparison);
  if (!cli.json()) print(bench::gate_text(comparison));
  write_ratio_plot(cli, fmt::format("{} against {}", cli.text("new"), cli.text("ref")), comparison);
  return comparison.passed() ? 0 : 1;
}

const Registered kCompare(
    {"compare", "Compare two benchmark result files; fail if a case got slower",
     "bld compare before.json after.json --threshold 5", compare_files,
     with_gate_options({arg::word("ref", "The reference: JSON of nvbench, Google Benchmark or 'bld bench'"),
                        arg::word("new", "The new results")})});

}  // namespace

std::vector<Argument> with_gate_options(std::vector<Argument> arguments) {
  append(arguments, {arg::option("--threshold", "PERCENT", "The difference that counts; by default 2"),
                     arg::repeated("--filter", "PATTERN", "Judge only the cases with this in their name; repeatable"),
                     arg::option("--report", "FILE", "Write the ratio plot as an HTML page")});
  return arguments;
}

bench::Gate read_gate(const Cli& cli) {
  const std::string threshold = cli.text("--threshold", "2");
  char* end = nullptr;
  const double percent = std::strtod(threshold.c_str(), &end);
  const std::string_view rest = trim(end);
  if (end == threshold.c_str() || !(rest.empty() || rest == "%") || !std::isfinite(percent) || percent < 0) {
    throw Error::usage(fmt::format("--threshold: '{}' is not a percentage", threshold)).hint("write 5, 5% or 0.5%");
  }
  return {percent / 100, cli.list("--filter")};
}

void write_ratio_plot(const Cli& cli, const std::string& title, const bench::Comparison& comparison,
                      std::vector<report::Section> sections) {
  if (cli.text("--report").empty()) return;
  report::Section& unmatched = sections.emplace_back(report::Section{"Unmatched", {"Case", "Only in"}});
  for (const auto& row : comparison.only_ref) unmatched.rows.push_back({row.name(), "the reference"});
  for (const auto& row : comparison.only_cmp) unmatched.rows.push_back({row.name(), "the new results"});
  os::write_output_file(cli.text("--report"), report::html(title, {}, bench::ratios(comparison), sections));
}

void require_gated_rows(const bench::Comparison& comparison) {
  if (comparison.rows.empty()) {
    throw Error::usage("the two sides have no case in common").hint("rows are matched by benchmark and case");
  }
  for (const auto& pattern : comparison.gate.patterns) {
    const bench::Gate single{.patterns = {pattern}};
    const auto covered = [&](const bench::Row& row) { return single.covers(row.ref); };
    if (std::ranges::any_of(comparison.rows, covered)) continue;
    throw Error::usage(fmt::format("--filter: '{}' matches no case", pattern))
        .hint(fmt::format("it is a shell pattern for a part of a name such as '{}'", comparison.rows[0].ref.name()));
  }
}

}  // namespace bld::cli
