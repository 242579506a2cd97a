#pragma once

#include "change/side.hpp"

// What a change does to a package without moving its hash: another pin, another local archive, an edit in a file of
// the spec folders that its build reads, or an end to its further levels.
namespace bld::change {

// The packages for which only their base's build can tell.
Strings readers_of_edited_specs(const Side& base, const Side& change);

// For Settings::extra_inputs, once the base has built those.
std::map<std::string, HashInputs> unhashed_changes(Side& base, Side& change);

}  // namespace bld::change
