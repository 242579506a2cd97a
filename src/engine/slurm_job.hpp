#pragma once

#include "engine/context.hpp"

namespace bld::engine::slurm {

// The inside of one job: builds the variant that `order_file` names, and shelves its artifact. The job that shelves
// a package's last variant installs the package, so it is there once all its jobs have succeeded.
// The run's events go to a file from here on. `rebuild` applies to the plan's targets.
bool run_job(const Context& context, const fs::path& order_file, bool rebuild);

}  // namespace bld::engine::slurm
