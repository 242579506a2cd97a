#pragma once

#include "isa/cpu_facts.hpp"
#include "isa/model_cpu.hpp"
#include "isa/path_state.hpp"

namespace bld::isa {

// What the variables that hold facts about the CPU may contain, whatever the order in which the functions run.
class CpuVariables {
 public:
  // The arguments outlive it.
  CpuVariables(const CodeMap& map, const CpuFacts& facts, const ModelCpu& cpu);

  // The functions that may read or write them.
  const std::set<Address>& users() const { return users_; }
  bool holds(Address at, unsigned size) const { return extents_.overlaps(at, at + size); }
  // Each possible content, the likeliest first. A constructor does not see what it has itself written.
  std::vector<Value> contents(Address at, unsigned size, Address constructor) const;

  // `constructor` is the one that is running, or 0.
  void add(const PathState::Cell& written, Address constructor);
  // Code that we do not follow has that address. `by_chance`: it has merely stayed in a register after its use.
  void expose(Address address, bool by_chance);
  // Grows with each thing that is learnt.
  size_t knowledge() const { return stores_.size() + exposed_.size() + left_over_.size(); }

 private:
  std::pair<Address, Address> extent_of(Address at) const;
  Value first_content(Address at, unsigned size) const;

  const CodeMap& map_;
  const ModelCpu& cpu_;
  Ranges extents_;
  std::set<Address> users_;
  struct Store : PathState::Cell {
    Address constructor = 0;
  };
  std::vector<Store> stores_;
  std::set<Address> exposed_;
  std::set<Address> left_over_;
};

}  // namespace bld::isa
