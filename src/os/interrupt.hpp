#pragma once

#include <exception>

namespace bld::os {

// Thrown by whatever waits, once the run has been told to stop.
struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

// Turns SIGINT, SIGTERM and SIGHUP into a request to stop, so that children are ended and locks released.
void catch_interrupts();
// The signal that arrived, or 0.
int interrupt_signal();
void throw_if_interrupted();
// Readable from the signal on, for poll(). -1 before catch_interrupts().
int interrupt_fd();
// Sleeps, unless interrupted.
void pause_for(double seconds);

// While it lives, its thread does not see the request to stop: for clearing up, and for steps that must not be cut.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace bld::os
