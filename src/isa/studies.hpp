#pragma once

#include "isa/cpu_trace.hpp"

namespace bld::isa {

// What is known of a file's functions, whatever the CPU. Each is read at the first question about it.
class Studies {
 public:
  struct Study {
    const Function* function = nullptr;
    Body body;
    CpuTrace trace;
    std::map<size_t, size_t> meetings;
    std::vector<bool> unavoidable;
  };

  // The map's references must be indexed.
  explicit Studies(const CodeMap& map);

  const CodeMap& map() const { return map_; }
  const CpuFacts& facts() const { return facts_; }
  bool is_resolver(Address function) const { return resolvers_.contains(function); }
  bool checks_cpu() const { return !facts_.aware.empty() || !resolvers_.empty(); }
  Study& of(const Function& function);
  // Where the ways that part at a step meet again, or Body::kNowhere.
  size_t meeting_of(Study& study, size_t step);
  // Whether every way through the function passes that step.
  bool is_unavoidable(Study& study, size_t step);
  // Takes from what all simulations of the file may cost, in steps. False once that is used up.
  bool afford(size_t steps);

 private:
  const CodeMap& map_;
  const CpuFacts facts_;
  const std::set<Address> resolvers_;
  std::map<Address, Study> studies_;
  size_t budget_;
};

}  // namespace bld::isa
