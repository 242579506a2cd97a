#pragma once

#include "builder/arrival.hpp"
#include "builder/job.hpp"
#include "builder/machine.hpp"

namespace bld::builder {

// Builds the levels of a job on this machine, side by side. With `only`, that one level is built, and other processes
// may be building the rest. The caller holds the package's lock, and `job` and `machine` outlive the arrivals.
// After a failure, which it reports, there are none, and the workspaces stay for `bld shell`.
std::vector<Arrival> build_job(const Job& job, Machine& machine, bool keep_going, const std::string& only = {});

// Throws unless this machine has the programs that a build needs.
void require_build_tools(const BuildSettings& settings);

}  // namespace bld::builder
