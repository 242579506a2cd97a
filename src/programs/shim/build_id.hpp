#pragma once

#include "programs/shim/call.hpp"

namespace bld::shim {

// The linker's build id is a digest of its output, and so of the paths in it. This gives the output of a link one
// that leaves out the moving words, so that two builds which differ only in those come out the same.
void settle_build_id(const Settings& settings, const Call& call);

}  // namespace bld::shim
