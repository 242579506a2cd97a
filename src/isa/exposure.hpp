#pragma once

#include "isa/guards.hpp"

namespace bld::isa {

// Whether a function can run without a CPU check.
struct Exposure {
  Address entry = 0;           // if so: where the way to it enters the file
  Guard guard = Guard::kNone;  // if not: the weakest guard on the ways to it; none if there is no way
  Address guarded_at = 0;
};

// Walks back from the functions, through callers, address takers and tables, until guards stop it.
std::map<Address, Exposure> find_exposure(const CodeMap& map, Guards& guards, const std::vector<Address>& functions);

}  // namespace bld::isa
