#pragma once

#include <mutex>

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

  fs::path fifo() const { return folder_ / "jobs"; }

 private:
  void acquire();
  void release();
  void give(int count);

  int jobs_;
  os::TempDir folder_;
  os::Fd fd_;
  std::mutex waiting_;
  std::mutex counting_;
  int holders_ = 0;
};

}  // namespace bld::sched
