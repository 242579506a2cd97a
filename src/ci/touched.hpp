#pragma once

#include "ci/outcome.hpp"
#include "ci/side.hpp"

namespace bld::ci {

// The packages that differ between the two plans, dependencies first.
std::vector<Touched> find_touched(const Side& base, const Side& change);

}  // namespace bld::ci
