#pragma once

#include <string_view>

namespace bld::plan {

// True only if the command's text alone decides what it prints: `echo` of fixed words, piped through cut, tr, grep
// and sed's `s`, none of them given a file. Most of what specs ask of a shell is of that kind, and can be remembered.
bool is_pure_command(std::string_view command);

}  // namespace bld::plan
