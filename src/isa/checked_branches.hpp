#pragma once

#include <set>

#include "isa/body.hpp"

namespace bld::isa {

// The branches of one function that depend on the CPU, and the steps that depend on them.
class CheckedBranches {
 public:
  explicit CheckedBranches(const Body& body) : body_(body), guarded_(body.steps.size()), outcomes_(body.steps.size()) {}

  void add(size_t branch);
  // Takes in the branches added since the last call. True if there were any.
  bool settle();

  // Only one side of a branch leads there.
  bool is_guarded(size_t step) const { return guarded_[step]; }
  // And it follows so closely that a constant set there stands for the branch's outcome.
  bool is_outcome(size_t step) const { return outcomes_[step]; }
  // By step, once all branches are in. `decides` is true if the function depends on the CPU in any way.
  std::vector<bool> finish(bool decides);

 private:
  void guard_sides_of(size_t branch);
  void guard_blocks_between_checks();

  const Body& body_;
  std::set<size_t> branches_;
  std::vector<size_t> unsettled_;
  std::vector<bool> guarded_;
  std::vector<bool> outcomes_;
  size_t work_ = 0;
};

}  // namespace bld::isa
