#pragma once

#include "isa/body.hpp"
#include "isa/cpu_facts.hpp"
#include "isa/scan.hpp"

namespace bld::isa {

// What is known of a file's functions, whatever the CPU. Each is read at the first question about it.
class Studies {
 public:
  struct Study {
    const Function* function = nullptr;
    Body body;
    std::map<size_t, size_t> meetings;
    std::vector<bool> unavoidable;
  };

  // The map's references must be indexed.
  Studies(const CodeMap& map, OtherMeans means);

  const CodeMap& map() const { return map_; }
  const CpuFacts& facts() const { return facts_; }
  // False if they are the same.
  bool learn(const CpuFacts& facts) { return std::exchange(facts_, facts) != facts; }
  bool is_resolver(Address function) const { return resolvers_.contains(function); }
  bool checks_cpu() const {
    return means_ == OtherMeans::kUsed || facts_.imported || !facts_.answers.empty() || !resolvers_.empty();
  }
  // If so, any branch or pointer that we cannot follow may depend on the CPU.
  bool may_know_cpu() const { return means_ != OtherMeans::kNone || checks_cpu(); }
  Study& of(const Function& function);
  // Where the ways that part at a step meet again, or Body::kNowhere.
  size_t meeting_of(Study& study, size_t step);
  // Whether every way through the function passes that step.
  bool is_unavoidable(Study& study, size_t step);
  // Takes from what the simulations of the file may cost, in steps. False once that is used up.
  bool afford(size_t steps);
  void renew_budget();

 private:
  const CodeMap& map_;
  CpuFacts facts_;
  const std::set<Address> resolvers_;
  std::map<Address, Study> studies_;
  const OtherMeans means_;
  size_t budget_ = 0;
};

}  // namespace bld::isa
