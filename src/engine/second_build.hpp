#pragma once

#include "builder/job.hpp"
#include "builder/machine.hpp"

namespace bld::engine {

// --check-reproducible: runs the job that made `first` once more, with another job count and no compile cache.
// It installs nothing, and reports each variant whose files differ as a failure.
bool builds_the_same_again(builder::Job job, builder::Machine& machine, const Manifest& first, bool keep_going);

}  // namespace bld::engine
