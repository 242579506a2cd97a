#pragma once

#include "isa/cpu_trace.hpp"

namespace bld::isa {

// Why an instruction or a reference does not run on every CPU, from the weakest reason to the best.
enum class Guard { kNone, kUntracedBranch, kTable, kCpuCheck, kIfunc };

// Tells what guards a place in a file's code. The map's references must be indexed.
class Guards {
 public:
  explicit Guards(const CodeMap& map);

  const CpuFacts& facts() const { return facts_; }
  bool checks_cpu() const { return !facts_.aware.empty() || !resolvers_.empty(); }

  const Body& body(const Function& function);
  Guard of_step(const Function& function, size_t step);
  // Nothing if the reference leads nowhere: it is data that reads as an instruction, or a mere comparison.
  std::optional<Guard> of_reference(const Reference& reference);

 private:
  struct Study {
    Body body;
    CpuTrace trace;
  };

  const Study& study(const Function& function);
  bool lies_beside_a_check(Address pointer) const;
  bool is_one_of_two_ways(const Function& function, size_t step, bool sets_pointer);

  const CodeMap& map_;
  const CpuFacts facts_;
  const std::set<Address> resolvers_;
  std::map<Address, Study> studies_;
};

}  // namespace bld::isa
