#pragma once

#include <map>
#include <set>

#include "isa/code_map.hpp"

namespace bld::isa {

// One bit for each general register in Zydis's order, then the vector registers, then the flags.
using Registers = std::uint64_t;

// A set of bytes of memory.
class Ranges {
 public:
  // False if it held them all.
  bool add(Address start, Address end);
  bool overlaps(Address start, Address end) const;
  const std::map<Address, Address>& all() const { return ends_; }

 private:
  std::map<Address, Address> ends_;  // by start; none touch
};

// How a function hands its caller what it learnt of the CPU.
struct Answer {
  Registers registers = 0;
  bool through_pointer = false;

  bool any() const { return registers != 0 || through_pointer; }
  bool operator==(const Answer&) const = default;
};

// Where in a file the results of cpuid go. Functions are named by their start.
struct CpuFacts {
  Ranges variables;
  std::map<Address, Answer> answers;
  std::map<Address, Registers> arguments;  // by the place where a call or jump enters
  std::set<Address> aware;                 // the functions that any of this reaches

  bool lost_track = false;  // a result went into a structure whose place we do not know
};

// Follows the results through the whole file. The map's references must be indexed.
CpuFacts find_cpu_facts(const CodeMap& map);

}  // namespace bld::isa
