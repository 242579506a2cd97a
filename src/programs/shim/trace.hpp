#pragma once

#include <functional>

#include "os/access.hpp"

namespace bld::shim {

using os::Access;

struct Tracing {
  std::function<void(Access)> see;
  // For a compiler: it is brief and makes no links, so each use of a path is reported once, and what it asks only to
  // spell a path is left out.
  bool brief = false;
};

// Calls `start` in a new process, and reports the paths that it and its children use, each before the kernel acts on
// it. Returns its wait status, and ends what it has left running. Where ptrace is denied, it reports one kUnknown.
int run_traced(const std::function<void()>& start, const Tracing& tracing);

// Ends this process as that wait status says, by the same signal if need be.
[[noreturn]] void end_like(int status);

}  // namespace bld::shim
