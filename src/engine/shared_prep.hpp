#pragma once

#include <string_view>

namespace bld::engine {

// Whether a %prep that is the same text for every level must also give the same tree: it only unpacks, edits and
// regenerates files, with commands that are known to call no compiler, and expands no variable. A script of the
// package, even autogen.sh, might run configure, so it does not count.
bool is_independent_of_level(std::string_view prep);

}  // namespace bld::engine
