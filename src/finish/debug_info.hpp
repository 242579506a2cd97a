#pragma once

#include "model/audit.hpp"
#include "model/recipe.hpp"

namespace bld::finish {

// Keeps, strips or splits the debug sections of every file in the tree. Symbol tables stay, so that backtraces
// and the audit can name functions. Call it before RUNPATHs are set: objcopy mishandles what patchelf rearranged.
DebugSizes apply_debug_policy(const fs::path& tree, DebugInfo policy);

}  // namespace bld::finish
