#pragma once

#include "isa/guards.hpp"

namespace bld::isa {

// How sure it is that a function runs on the guards' CPU.
enum class Certainty {
  kNoWay,
  kPossible,   // a branch or a pointer on the way may depend on the CPU
  kIfDecided,  // the way is sure from an export on, whose callers may know the CPU better than the file does
  kSure,
  kAlways,  // whenever the file is started or loaded
};

struct Exposure {
  Certainty certainty = Certainty::kNoWay;
  Address entry = 0;           // where the surest way to it enters the file
  bool decided = false;        // a test of the CPU sends control along that way
  Guard guard = Guard::kNone;  // one of those on the other ways to it
  Address guarded_at = 0;
  bool has_unseen_way = false;  // it is also used by something that nothing is seen to use
};

struct Exposures {
  std::map<Address, Exposure> of_functions;
  // The exported functions that lead to any of them without a guard, with what those need.
  std::map<Address, Needs> exports;
};

// Walks back from the functions, through callers, address takers and tables, until guards stop it.
Exposures find_exposure(Guards& guards, const std::map<Address, Needs>& functions);

}  // namespace bld::isa
