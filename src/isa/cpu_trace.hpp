#pragma once

#include "isa/body.hpp"
#include "isa/cpu_facts.hpp"

namespace bld::isa {

constexpr Registers kResultRegisters = 0b101;  // rax and rdx

// What one function does with values that come from cpuid.
struct CpuTrace {
  bool aware = false;         // it holds such a value at all
  bool decides = false;       // a branch, a conditional move or an index depends on one
  std::vector<bool> guarded;  // by step: only one side of such a branch leads there

  std::set<size_t> branches;  // those steps

  // What others learn from it.
  Answer answer;
  Ranges variables;
  std::map<Address, Registers> arguments;

  bool stores_in_structure = false;          // through a pointer
  std::map<Address, bool> pointer_is_known;  // by callee that answers through one: at every call
};

CpuTrace trace_cpu_facts(const CodeMap& map, const Function& function, const Body& body, const CpuFacts& facts);

}  // namespace bld::isa
