#include "sched/graph.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace bld::sched {
namespace {

class GraphRun {
 public:
  GraphRun(const std::vector<Task>& tasks, const std::vector<int>& lanes)
      : tasks_(tasks), free_(lanes), ready_(lanes.size()), nodes_(tasks.size()) {
    for (size_t i = tasks.size(); i-- > 0;) {
      nodes_[i].path += tasks[i].cost;
      nodes_[i].waiting_for = tasks[i].after.size();
      for (const size_t earlier : tasks[i].after) {
        nodes_[earlier].dependents.push_back(i);
        nodes_[earlier].path = std::max(nodes_[earlier].path, nodes_[i].path);
      }
      if (tasks[i].after.empty()) make_ready(i);
    }
  }

  bool run(bool keep_going) {
    bool all_ok = true;
    std::exception_ptr thrown;
    for (;;) {
      if (!thrown && (all_ok || keep_going)) start_ready();
      if (threads_.empty()) break;
      const Outcome outcome = next_outcome();
      threads_.erase(outcome.task);
      ++free_[tasks_[outcome.task].lane];
      if (!thrown) thrown = outcome.thrown;
      all_ok = all_ok && outcome.ok;
      if (!outcome.ok) continue;
      for (const size_t dependent : nodes_[outcome.task].dependents) {
        if (--nodes_[dependent].waiting_for == 0) make_ready(dependent);
      }
    }
    if (thrown) std::rethrow_exception(thrown);
    return all_ok;
  }

 private:
  struct Node {
    double path = 0;  // its cost and that of the dearest chain of dependents
    size_t waiting_for = 0;
    std::vector<size_t> dependents;
  };
  struct Outcome {
    size_t task = 0;
    bool ok = false;
    std::exception_ptr thrown;
  };

  void make_ready(size_t task) { ready_[tasks_[task].lane].emplace(-nodes_[task].path, task); }

  void start_ready() {
    for (size_t lane = 0; lane < ready_.size(); ++lane) {
      for (; free_[lane] > 0 && !ready_[lane].empty(); --free_[lane]) {
        const size_t task = ready_[lane].extract(ready_[lane].begin()).value().second;
        threads_.emplace(task, [this, task] { execute(task); });
      }
    }
  }

  void execute(size_t task) {
    Outcome outcome{task};
    try {
      outcome.ok = tasks_[task].run();
    } catch (...) {
      outcome.thrown = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    outcomes_.push_back(outcome);
    finished_.notify_one();
  }

  Outcome next_outcome() {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return !outcomes_.empty(); });
    Outcome outcome = outcomes_.back();
    outcomes_.pop_back();
    return outcome;
  }

  const std::vector<Task>& tasks_;
  std::vector<int> free_;
  std::vector<std::set<std::pair<double, size_t>>> ready_;
  std::vector<Node> nodes_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::vector<Outcome> outcomes_;
  std::map<size_t, std::jthread> threads_;  // last, so that they are joined first
};

}  // namespace

bool run_tasks(const std::vector<Task>& tasks, const std::vector<int>& lanes, bool keep_going) {
  return GraphRun(tasks, lanes).run(keep_going);
}

}  // namespace bld::sched
