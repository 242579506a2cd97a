#include "cli/command.hpp"
#include "cli/gate.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

struct CompareArguments {
  std::string ref;
  std::string cmp;
  GateArguments gate;
};

bench::Results load_results(const std::string& file) {
  if (!fs::exists(file) || fs::is_directory(file)) throw Error::usage("there is no such file").at({file});
  bench::Results results = bench::read_results(os::read_file(file), file);
  if (results.rows.empty())
    throw Error::usage("it holds no time").at({file}).hint("skipped and failed cases have none");
  return results;
}

int compare_files(const Cli& cli, const CompareArguments& arguments) {
  const bench::Gate gate = arguments.gate.gate();
  const bench::Results ref = load_results(arguments.ref);
  const bench::Results cmp = load_results(arguments.cmp);
  if (!ref.machine.empty() && !cmp.machine.empty() && ref.machine != cmp.machine) {
    const std::string both = report::printable(fmt::format("'{}' and '{}'", ref.machine, cmp.machine));
    fmt::print(stderr, "warning: the results come from different machines, {}\n", both);
  }
  const bench::Comparison comparison = bench::compare(ref, cmp, gate);
  cli.answer(bench::comparison_json(comparison), bench::comparison_text(comparison));
  require_gated_rows(comparison);
  if (!cli.json()) print(bench::gate_text(comparison));
  arguments.gate.write_report(fmt::format("{} against {}", arguments.cmp, arguments.ref), comparison);
  return comparison.passed() ? 0 : 1;
}

}  // namespace

void add_compare(Cli& cli) {
  const auto arguments = std::make_shared<CompareArguments>();
  auto command = cli.command("compare", "Compare two benchmark result files; fail if a case got slower",
                             "bld compare before.json after.json --threshold 5",
                             [&cli, arguments] { return compare_files(cli, *arguments); });
  command.word("ref", arguments->ref, "The reference: JSON of nvbench, Google Benchmark or 'bld bench'");
  command.word("new", arguments->cmp, "The new results");
  arguments->gate.add_to(command);
}

}  // namespace bld::cli
