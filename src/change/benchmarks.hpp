#pragma once

#include "change/outcome.hpp"
#include "change/side.hpp"

namespace bld::change {

// Times that package on both sides, at each level that they share and this machine runs.
// A row that is slower than the threshold allows, or a command that fails only in the change, is a failure.
void compare_benchmarks(Side& base, Side& change, const std::string& package, Outcome& outcome);

}  // namespace bld::change
