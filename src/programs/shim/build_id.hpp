#pragma once

#include "programs/shim/call.hpp"

namespace bld::shim {

// The linker's build id is a digest of its output, and so of the paths in it. This gives the output of a link one
// that leaves out the moving words, so that a restamped file has the id that a new build would give it.
void settle_build_id(const Settings& settings, const Call& call);

}  // namespace bld::shim
