#pragma once

#include <map>
#include <set>

#include "isa/code_map.hpp"

namespace bld::isa {

// A set of bytes of memory.
class Ranges {
 public:
  // False if it held them all.
  bool add(Address start, Address end);
  bool overlaps(Address start, Address end) const;
  const std::map<Address, Address>& all() const { return ends_; }
  bool operator==(const Ranges&) const = default;

 private:
  std::map<Address, Address> ends_;  // by start; none touch
};

// Where in a file the results of cpuid go. Functions are named by their start. What is missing here costs proofs, and
// makes none wrong: a function that is not simulated guards nothing.
struct CpuFacts {
  Ranges variables;
  std::set<Address> answers;    // they tell their callers something about the CPU
  std::set<Address> listeners;  // they are told by an argument
  bool imported = false;        // by its name, something of another file tells about the CPU

  bool operator==(const CpuFacts&) const = default;
};

// Those that need no simulation. The map's references must be indexed.
CpuFacts find_cpu_sources(const CodeMap& map);

}  // namespace bld::isa
