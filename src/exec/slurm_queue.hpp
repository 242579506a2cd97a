#pragma once

#include "config/config.hpp"
#include "engine/executor.hpp"

namespace bld::exec::slurm {

// Submits a Slurm job for each level that no earlier one has left ready, to start after those of the dependencies.
// Each runs `command` with its order's folder and its level. Those that are open when the run ends are cancelled.
engine::MakeExecutor queue(const config::SlurmSettings& settings, const Strings& command, bool keep_going);

}  // namespace bld::exec::slurm
