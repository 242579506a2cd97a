#pragma once

#include "isa/simulation.hpp"

namespace bld::isa {

// Why an instruction or a reference cannot run on a CPU.
enum class Guard { kNone, kVectorAbi, kCpuCheck, kIfunc };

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
  bool knows_cpu(const Function& function) const { return simulation_.contains(function.start); }
  Way of_step(const Function& function, size_t step);
  // Nothing if the reference leads nowhere: it is data that reads as an instruction.
  std::optional<Way> of_reference(const Reference& reference);
  // The uses of these addresses by functions that need not name them, since they get them as values.
  std::vector<std::pair<Reference, Way>> uses_of(Address start, Address end);

 private:
  const Behaviour* behaviour_of(const Function& function) const;
  Way way_of(const Function& function, const Visit& visit) const;

  Studies& studies_;
  const CodeMap& map_;
  const ModelCpu& cpu_;
  const Simulation simulation_;
  std::multimap<Address, Address> users_;  // by what they use
};

}  // namespace bld::isa
