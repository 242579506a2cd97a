#pragma once

#include "isa/guards.hpp"

namespace bld::isa {

// Whether a function can run on the guards' CPU.
struct Exposure {
  Address entry = 0;     // if so: where the way to it enters the file
  int choices = 0;       // how many of the steps on the plainest such way are taken only sometimes
  bool unasked = false;  // that way starts with the program, or with a constructor
  bool decided = false;
  Guard guard = Guard::kNone;  // if not: the weakest guard on the ways to it; none if there is no way
  Address guarded_at = 0;
  bool has_unseen_way = false;  // it is also used by something that nothing is seen to use
};

struct Exposures {
  std::map<Address, Exposure> of_functions;
  // The exported functions that lead to any of them without a guard, with what those need.
  std::map<Address, Features> exports;
};

// Walks back from the functions, through callers, address takers and tables, until guards stop it.
Exposures find_exposure(Guards& guards, const std::map<Address, Features>& functions);

}  // namespace bld::isa
