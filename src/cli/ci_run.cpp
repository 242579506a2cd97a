#include "change/test_change.hpp"
#include "cli/command.hpp"
#include "exec/slurm_queue.hpp"
#include "report/console.hpp"

namespace bld::cli {
namespace {

void choose_executor(const std::string& name, change::Request& request) {
  const Strings command = slurm_command(name);
  if (command.empty()) return;
  request.executor = [command](const config::Config& settings) {
    return exec::slurm::queue(settings.slurm, command, true);
  };
}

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
      .option(
          "--executor", [request](const std::string& name) { choose_executor(name, *request); }, "slurm",
          "Build each variant in a Slurm job")
      .flag("--no-cutoff", request->no_cutoff, "Build what could be restamped from the base")
      .flag("--public-sources", request->public_sources,
            "Let the change fetch from no private address but the base's, as the bot does")
      .flag("--bench", request->bench, "Compare the benchmarks of the two sides too")
      .flag("--allow-network", request->allow_network, "Let the change build packages that have ## NETWORK");
}

}  // namespace bld::cli
