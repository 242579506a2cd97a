#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "os/files.hpp"

namespace bld::sched {

// The pool of job slots that bld and every make below it draw on: a FIFO with one byte for each free slot.
// A build holds one slot while it runs, which is the one that its make takes for granted.
class Jobserver {
 public:
  explicit Jobserver(int jobs);

  class Slot {
   public:
    // Waits for a free slot. Throws os::Interrupted.
    explicit Slot(Jobserver& server) : server_(server) { server_.acquire(); }
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { server_.release(); }

   private:
    Jobserver& server_;
  };

  // While it lives, the pool has at most that many slots. Waits until enough have fallen free, so its maker must hold
  // none.
  class Limit {
   public:
    Limit(Jobserver& server, int most);
    Limit(const Limit&) = delete;
    Limit& operator=(const Limit&) = delete;
    ~Limit();

   private:
    Jobserver& server_;
    int most_;
  };

  fs::path fifo() const { return folder_ / "jobs"; }

 private:
  // Asks `done`, under the lock, each time that a slot falls free.
  void wait_until(const std::function<bool()>& done);
  bool take(int& count);
  void acquire();
  int to_withhold() const { return limits_.empty() ? 0 : std::max(0, jobs_ - *limits_.begin()); }
  void release();
  void give(int count);

  int jobs_;
  os::TempDir folder_;
  os::Fd fd_;

  std::mutex waiting_;
  std::mutex counting_;
  int holders_ = 0;
  int withheld_ = 0;
  std::multiset<int> limits_;
};

}  // namespace bld::sched
