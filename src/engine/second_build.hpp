#pragma once

#include "engine/job.hpp"
#include "engine/machine.hpp"

namespace bld::engine {

// --check-reproducible: runs the job that made `first` once more, with another job count and no compile cache.
// It installs nothing, and reports each variant whose files differ as a failure.
bool builds_the_same_again(Job job, Machine& machine, const Manifest& first, bool keep_going);

}  // namespace bld::engine
