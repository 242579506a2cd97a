#pragma once

#include <sched.h>
#include <unistd.h>

namespace bld::trace {

// A tracer and a program that stops often take turns. The kernel puts them on two CPUs, and each turn then wakes a
// sleeping CPU, which costs several times the stop itself. This holds the caller and one other process on one CPU.
class SharedCpu {
 public:
  ~SharedCpu() { release(guest_); }

  // Does nothing while there is another guest.
  void invite(pid_t pid) {
    const int cpu = ::sched_getcpu();
    if (guest_ != 0 || cpu < 0 || ::sched_getaffinity(pid, sizeof theirs_, &theirs_) != 0 ||
        ::sched_getaffinity(0, sizeof ours_, &ours_) != 0 || !CPU_ISSET(static_cast<size_t>(cpu), &theirs_))
      return;
    cpu_set_t one{};
    CPU_SET(static_cast<size_t>(cpu), &one);
    guest_ = pid;
    for (const pid_t each : {0, pid}) ::sched_setaffinity(each, sizeof one, &one);
  }

  // Gives both their own CPUs back, if that process is the guest.
  void release(pid_t pid) {
    if (guest_ == 0 || pid != guest_) return;
    ::sched_setaffinity(pid, sizeof theirs_, &theirs_);
    ::sched_setaffinity(0, sizeof ours_, &ours_);
    guest_ = 0;
  }

 private:
  pid_t guest_ = 0;
  cpu_set_t ours_{};
  cpu_set_t theirs_{};
};

}  // namespace bld::trace
