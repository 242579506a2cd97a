#pragma once

#include <functional>
#include <vector>

namespace bld::sched {

struct Task {
  std::function<bool()> run;  // false: it failed
  std::vector<size_t> after;  // earlier tasks that must have succeeded
  size_t lane = 0;
  double cost = 1;  // in any one unit
};

// Runs each task in a thread of its own, at most lanes[n] of lane n at a time, the longest remaining path first.
// After a failure it starts only what does not depend on it, and that only with `keep_going`.
// An exception from a task is thrown again once the others have ended. Returns whether all succeeded.
bool run_tasks(const std::vector<Task>& tasks, const std::vector<int>& lanes, bool keep_going);

}  // namespace bld::sched
