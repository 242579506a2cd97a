#include "change/test_change.hpp"
#include "cli/command.hpp"
#include "exec/slurm_queue.hpp"
#include "report/console.hpp"

namespace bld::cli {
namespace {

int run_ci_test(Cli& cli) {
  change::Request request{.base = cli.text("--base"),
                          .head = cli.text("--head", "HEAD"),
                          .with = cli.list("--with"),
                          .packages = cli.list("packages"),
                          .out = cli.text("--out"),
                          .url = cli.text("--url"),
                          .bench = cli.has("--bench"),
                          .allow_network = cli.has("--allow-network"),
                          .public_sources = cli.has("--public-sources"),
                          .no_cutoff = cli.has("--no-cutoff")};
  if (const Strings command = slurm_command(cli); !command.empty())
    request.executor = [command](const config::Config& config) {
      return exec::slurm::queue(config.slurm, command, true);
    };
  change::Outcome outcome;
  {
    report::Console console(cli.invocation());
    outcome = change::test_change(cli.options(), request, [&](const Event& event) { console.show(event); });
  }
  cli.answer(change::outcome_json(outcome), change::write_summary(outcome));
  return outcome.passed() ? 0 : 1;
}

constexpr const char* kCiExample = "bld ci run --base origin/main --out results";
const Registered kCi("ci", "Test a change of the specs", kCiExample);
const Registered kCiRun("ci run", "Build a change and its base, compare them, and write reports and an install.sh",
                        kCiExample, run_ci_test,
                        {arg::words("packages", "What to plan; by default every spec", Need::kOptional),
                         arg::option("--base", "REF", "The commit that the change is merged into", Need::kRequired),
                         arg::option("--out", "DIR", "Gets the reports and install.sh", Need::kRequired),
                         arg::option("--head", "REF", "The change; by default HEAD"),
                         arg::repeated("--with", "REF", "Another change, merged too; repeatable"),
                         arg::option("--url", "URL", "Where DIR will be served"),
                         arg::option("--executor", "slurm", "Build each variant in a Slurm job"),
                         arg::flag("--no-cutoff", "Build what could be restamped from the base"),
                         arg::flag("--public-sources",
                                   "Let the change fetch from no private address but the base's, as the bot does"),
                         arg::flag("--bench", "Compare the benchmarks of the two sides too"),
                         arg::flag("--allow-network", "Let the change build packages that have ## NETWORK")});

}  // namespace
}  // namespace bld::cli
