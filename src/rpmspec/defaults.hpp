#pragma once

#include "rpmspec/macro_table.hpp"

namespace bld::rpmspec {

// The macros that are the same for every package and machine: the few of rpm's own that specs use, and what a tree
// without rpm-preamble.file needs. None runs a shell while it expands.
const MacroTable& default_macros();

}  // namespace bld::rpmspec
