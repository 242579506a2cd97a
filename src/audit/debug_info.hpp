#pragma once

#include "model/audit.hpp"
#include "model/recipe.hpp"

namespace bld::audit {

// Where split debug files lie in a tree, as ab/cdef.debug for the build id abcdef.
constexpr std::string_view kBuildIdFolder = "lib/debug/.build-id";

// Keeps, strips or splits the debug sections of every file in the tree. Symbol tables stay, so that backtraces
// and the audit can name functions. Call it before RUNPATHs are set: objcopy mishandles what patchelf rearranged.
DebugSizes apply_debug_policy(const fs::path& tree, DebugInfo policy);

// True for what splitting adds to a tree. Those names differ from level to level.
bool is_split_debug_path(const std::string& name);

}  // namespace bld::audit
