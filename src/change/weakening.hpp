#pragma once

#include "change/side.hpp"

namespace bld::change {

// The ways in which the change asks less of that package than the base did, a sentence each.
Strings weakened_checks(Side& base, Side& change, const std::string& package);

}  // namespace bld::change
