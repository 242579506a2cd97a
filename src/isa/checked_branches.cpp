#include "isa/checked_branches.hpp"

#include <utility>

namespace bld::isa {
namespace {

constexpr size_t kLongestOutcome = 8;
constexpr size_t kMostBranchWork = 50'000'000;

}  // namespace

void CheckedBranches::add(size_t branch) {
  if (branches_.insert(branch).second) unsettled_.push_back(branch);
}

bool CheckedBranches::settle() {
  const std::vector<size_t> branches = std::exchange(unsettled_, {});
  for (const size_t branch : branches) guard_sides_of(branch);
  return !branches.empty();
}

void CheckedBranches::guard_sides_of(size_t branch) {
  const auto can_afford_a_walk = [&] { return (work_ += body_.steps.size()) <= kMostBranchWork; };
  if (!can_afford_a_walk()) return;
  const Body::Step& step = body_.steps[branch];
  std::vector<bool> one = body_.reach(step.next, branch);
  const std::vector<bool> other = body_.reach(step.target, branch);
  for (size_t i = 0; step.switches && i < body_.cases.size() && can_afford_a_walk(); ++i) {
    const std::vector<bool> reached = body_.reach(body_.cases[i], branch);
    std::transform(one.begin(), one.end(), reached.begin(), one.begin(), std::logical_or());
  }
  for (size_t i = 0; i < one.size(); ++i) {
    if (one[i] != other[i]) guarded_[i] = true;
  }
  for (size_t side : {step.next, step.target}) {
    for (size_t taken = 0; side != Body::kNowhere && one[side] != other[side] && taken < kLongestOutcome; ++taken) {
      const Body::Step& next = body_.steps[side];
      if (next.instruction.flow == Instruction::Flow::kCall) break;
      outcomes_[side] = true;
      side = next.instruction.flow == Instruction::Flow::kJump ? next.target : next.next;
    }
  }
  // A branch out of the function guards its own reference.
  if (step.target == Body::kNowhere) guarded_[branch] = true;
}

// In a loop with several copies of a check, each side of one copy leads everywhere through the others. A block is
// guarded all the same if only such branches lead into it.
void CheckedBranches::guard_blocks_between_checks() {
  std::vector<bool> open(body_.steps.size());
  open[0] = true;
  for (size_t i = 0; i < open.size(); ++i) {
    if (branches_.contains(i)) continue;
    for (const size_t to : {body_.steps[i].next, body_.steps[i].target}) {
      if (to != Body::kNowhere) open[to] = true;
    }
  }
  for (const size_t branch : branches_) {
    for (size_t i : {body_.steps[branch].next, body_.steps[branch].target}) {
      if (i == Body::kNowhere || open[i]) continue;
      do {
        guarded_[i] = true;
        i = body_.steps[i].next;
      } while (i != Body::kNowhere && !body_.steps[i].joins);
    }
  }
}

std::vector<bool> CheckedBranches::finish(bool decides) {
  guard_blocks_between_checks();
  // We cannot see from where an exception or a function's cold part comes back.
  if (decides && !body_.side_entries.empty()) {
    const std::vector<bool> ordinary = body_.reach(0);
    for (size_t i = 0; i < ordinary.size(); ++i) guarded_[i] = guarded_[i] || !ordinary[i];
  }
  return std::move(guarded_);
}

}  // namespace bld::isa
