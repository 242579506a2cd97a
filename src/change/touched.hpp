#pragma once

#include "change/outcome.hpp"
#include "change/side.hpp"

namespace bld::change {

// The packages that differ between the two plans, dependencies first.
std::vector<Touched> find_touched(const Side& base, const Side& change);

}  // namespace bld::change
