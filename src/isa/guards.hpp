#pragma once

#include "isa/simulation.hpp"

namespace bld::isa {

// Why an instruction or a reference may not run on a CPU, from the weakest reason to the best.
enum class Guard {
  kNone,
  kUntracedBranch,
  kNamed,
  kTable,
  kUnfollowedCheck,
  kUnfollowedIfunc,
  // These are certain.
  kVectorAbi,
  kCpuCheck,
  kIfunc,
};

struct Way {
  Guard guard = Guard::kNone;
  // Without a guard:
  bool always = false;   // it is taken whenever its function runs
  bool decided = false;  // a test of the CPU sends control there
};

// Tells what guards a place in a file's code, on one CPU.
class Guards {
 public:
  // Both outlive it.
  Guards(Studies& studies, const ModelCpu& cpu);

  Studies& studies() const { return studies_; }
  const ModelCpu& cpu() const { return cpu_; }
  bool has_lost_track() const { return facts_.lost_track || simulation_.lost_track; }
  Way of_step(const Function& function, size_t step);
  // Nothing if the reference leads nowhere: it is data that reads as an instruction, or a mere comparison.
  // `is_near`: its target is so few calls from the code in question that a choice of it may be a choice of that code.
  std::optional<Way> of_reference(const Reference& reference, bool is_near);
  // The uses of these addresses by functions that need not name them, since they get them as values.
  std::vector<std::pair<Reference, Way>> uses_of(Address start, Address end, bool is_near);

 private:
  const Behaviour* behaviour_of(const Function& function) const;
  Way way_of(const Function& function, const Visit& visit) const;
  bool may_be_chosen(Studies::Study& user, size_t step, const Reference& reference);
  bool may_be_replaced(Address pointer) const;
  bool lies_beside_a_check(Address pointer) const;
  bool follows_a_flag(const Studies::Study& user, size_t step) const;

  Studies& studies_;
  const CodeMap& map_;
  const CpuFacts& facts_;
  const ModelCpu& cpu_;
  const Simulation simulation_;
  std::multimap<Address, Address> users_;  // by what they use
};

}  // namespace bld::isa
