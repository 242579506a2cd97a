#pragma once

#include "audit/calls.hpp"
#include "isa/instruction_set.hpp"

namespace bld::audit {

// What the options of one call let the compiler emit. As in gcc and clang, the last -march counts, and a flag for a
// single extension overrides it wherever it stands.
class CallFlags {
 public:
  // The level tells the machine.
  CallFlags(const Call& call, const Level& level);

  // All of them for -march=native and for a CPU that we do not know.
  Features features() const { return (by_march_ | turned_on_) & ~turned_off_; }
  const std::string& march() const { return march_; }
  bool knows_march() const { return by_march_ != ~Features{0}; }
  bool is_optimised() const { return !optimisation_.empty() && optimisation_ != "-O0"; }

  // The option that turns on, or leaves off, some of those extensions. Empty if there is none.
  std::string enabler_of(Features wanted) const;
  std::string disabler_of(Features wanted) const;
  // The options that shape the code, without those that a later one overrides.
  Strings in_effect() const;

 private:
  const isa::InstructionSet& instructions_;
  std::string march_;
  std::string optimisation_;
  Strings others_;
  Features by_march_ = 0;
  Features turned_on_ = 0;
  Features turned_off_ = 0;
};

// No -m or -O flag has a say in what such a call makes.
bool only_assembles(const Call& call);

}  // namespace bld::audit
