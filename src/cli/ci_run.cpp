#include <nlohmann/json.hpp>

#include "change/test_change.hpp"
#include "cli/command.hpp"
#include "report/console.hpp"

namespace bld::cli {
namespace {

int run_ci_test(Cli& cli, const change::Request& request) {
  change::Outcome outcome;
  {
    report::Console console(cli.invocation());
    outcome = change::test_change(cli.options(), request, [&](const Event& event) { console.show(event); });
  }
  cli.answer(change::outcome_json(outcome), change::write_summary(outcome));
  return outcome.passed() ? 0 : 1;
}

}  // namespace

void add_ci_run(Cli& cli) {
  const auto request = std::make_shared<change::Request>();
  const std::string example = "bld ci run --base origin/main --out results";
  cli.group("ci", "Test a change of the specs", example);
  cli.command("ci run", "Build a change and its base, compare them, and write reports and an install.sh", example,
              [&cli, request] { return run_ci_test(cli, *request); })
      .words("packages", request->packages, "What to plan; by default every spec", Need::kOptional)
      .option("--base", request->base, "REF", "The commit that the change is merged into", Need::kRequired)
      .option("--out", request->out, "DIR", "Gets the reports and install.sh", Need::kRequired)
      .option("--head", request->head, "REF", "The change; by default HEAD")
      .repeated("--with", request->with, "REF", "Another change, merged too; repeatable")
      .option("--url", request->url, "URL", "Where DIR will be served")
      .flag("--bench", request->bench, "Compare the benchmarks of the two sides too")
      .flag("--allow-network", request->allow_network, "Let the change build packages that have ## NETWORK");
}

}  // namespace bld::cli
