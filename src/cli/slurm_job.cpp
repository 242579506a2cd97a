#include "cli/command.hpp"
#include "exec/slurm_node.hpp"
#include "report/console.hpp"

namespace bld::cli {

void add_slurm_job(Cli& cli) {
  const auto folder = std::make_shared<std::string>();
  const auto level = std::make_shared<std::string>();
  const auto run = [folder, level] {
    report::Console console("bld");
    EventStream events;
    events.listen([&](const Event& event) { console.show(event); });
    return exec::slurm::run_on_node(exec::slurm::Order(*folder), *level, events) ? 0 : 1;
  };
  cli.command("slurm-job", "What 'build --executor slurm' runs on a node; not for use by hand",
              "bld slurm-job ROOT/.bld/jobs/ucx/order-1a2b3c4d x86-64-v3", run)
      .word("folder", *folder, "The job's folder in the root")
      .word("level", *level, "The level to build");
}

}  // namespace bld::cli
