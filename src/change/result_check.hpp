#pragma once

#include "change/outcome.hpp"
#include "change/side.hpp"

namespace bld::change {

// By level. Those of the base are taken before the change is built, which may share its prefix.
using Outputs = std::map<std::string, std::string>;

// The levels that give no repeatable result become notes.
Outputs base_results(Side& base, const Manifest& manifest, Outcome& outcome);
// A difference beyond the change's tolerance, or a command that fails only there, is a failure.
void compare_results(const Outputs& before, Side& change, const Manifest& manifest, Outcome& outcome);

}  // namespace bld::change
