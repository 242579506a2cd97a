#include "os/interrupt.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <csignal>

namespace bld::os {
namespace {

std::atomic<int> caught_signal{0};
int wake_fd = -1;
thread_local int shields = 0;

void on_interrupt(int number) {
  caught_signal = number;
  eventfd_write(wake_fd, 1);
}

}  // namespace

void catch_interrupts() {
  if (wake_fd >= 0) return;
  wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    // nohup asks for this.
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;
    action.sa_handler = on_interrupt;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

int interrupt_signal() { return shields > 0 ? 0 : caught_signal.load(); }

void throw_if_interrupted() {
  if (interrupt_signal() != 0) throw Interrupted();
}

int interrupt_fd() { return shields > 0 ? -1 : wake_fd; }

void pause_for(double seconds) {
  pollfd wake{interrupt_fd(), POLLIN, 0};
  poll(&wake, 1, static_cast<int>(seconds * 1000));
  throw_if_interrupted();
}

Uninterrupted::Uninterrupted() { ++shields; }
Uninterrupted::~Uninterrupted() { --shields; }

}  // namespace bld::os
