#pragma once

// The observer. It is compiled into bld-shim, which runs it around a section and, inside that, around each compiler. A
// compiler thus has a record of its own for the compile cache, and no single process has to keep up with `make -j64`.

#include <functional>

#include "os/access.hpp"

namespace bld::trace {

struct Tracing {
  enum class Subject {
    kCommands,  // several in a row, each of which must get all its uses reported
    kSection,   // of a build. The system does not change meanwhile, and a wish for ptrace ends the tracing at once.
    kCompiler,  // it makes no links, and what it asks only to spell a path is left out
  };

  Subject subject = Subject::kCommands;
  std::function<void(os::Access)> see;
  // If set, it gets each stop and each end of a thread, with the wait status, after `see` and before it goes on.
  std::function<void(pid_t, int)> step_in = {};
};

// Calls `start` in a new process, and reports the paths that it and its children use, each before the kernel acts on
// it. Returns its wait status. What it has left running ends with this process. Whenever something may have escaped, as
// where ptrace is denied, a kUnknown is reported.
int run_traced(const std::function<void()>& start, const Tracing& tracing);

// What getauxval() gives in another process, such as the place of its dynamic loader.
unsigned long long told_at_start(pid_t pid, unsigned type);

// Ends this process as that wait status says, by the same signal if need be.
[[noreturn]] void end_like(int status);

}  // namespace bld::trace
