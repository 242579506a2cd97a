#include "cli/command.hpp"
#include "exec/slurm_node.hpp"
#include "report/console.hpp"

namespace bld::cli {

Strings slurm_command(const std::string& executor) {
  if (executor == "slurm") return {fs::read_symlink("/proc/self/exe"), "slurm-job"};
  if (executor == "local") return {};
  throw Error::usage("--executor takes 'local' or 'slurm', not '" + executor + "'");
}

// What `build --executor slurm` runs on a node.
void add_slurm_job(Cli& cli) {
  const auto folder = std::make_shared<std::string>();
  const auto level = std::make_shared<std::string>();
  const auto run = [folder, level] {
    report::Console console("bld");
    EventStream events;
    events.listen([&](const Event& event) { console.show(event); });
    return exec::slurm::run_on_node(exec::slurm::Order(*folder), *level, events) ? 0 : 1;
  };
  cli.command("slurm-job", "", "bld slurm-job FOLDER LEVEL", run)
      .word("folder", *folder, "The job's folder in the root")
      .word("level", *level, "The level to build");
}

}  // namespace bld::cli
