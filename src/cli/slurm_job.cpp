#include "cli/command.hpp"
#include "exec/slurm_node.hpp"
#include "report/console.hpp"

namespace bld::cli {
namespace {

int run_slurm_job(Cli& cli) {
  report::Console console("bld");
  EventStream events;
  events.listen([&](const Event& event) { console.show(event); });
  return exec::slurm::run_on_node(exec::slurm::Order(cli.text("folder")), cli.text("level"), events) ? 0 : 1;
}

// What `build --executor slurm` runs on a node.
const Registered kSlurmJob("slurm-job", "", "bld slurm-job FOLDER LEVEL", run_slurm_job,
                           {arg::word("folder", "The job's folder in the root"),
                            arg::word("level", "The level to build")});

}  // namespace

Strings slurm_command(const Cli& cli) {
  const std::string executor = cli.text("--executor", "local");
  if (executor == "slurm") return {fs::read_symlink("/proc/self/exe"), "slurm-job"};
  if (executor == "local") return {};
  throw Error::usage("--executor takes 'local' or 'slurm', not '" + executor + "'");
}

}  // namespace bld::cli
