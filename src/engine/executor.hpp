#pragma once

#include <functional>
#include <memory>

#include "engine/job.hpp"
#include "engine/machine.hpp"
#include "engine/witness.hpp"

namespace bld::engine {

// Runs the jobs of one run, somewhere. It tells the machine's events what happens, failures too. Safe between threads.
class Executor {
 public:
  struct Launch {
    bool ok = false;
    // Empty if the job has ended. Otherwise it waits for the end, and returns whether the package is installed.
    std::function<bool()> await;
  };

  virtual ~Executor() = default;

  // The caller holds the package's lock. Each dependency is installed, or was launched by this executor, which then
  // keeps the order. What an earlier run left ready may be used if the witness has no objection; without one, nothing.
  virtual Launch launch(const Job& job, Witness* witness) = 0;
};

// Called once, if there is anything to build. Throws if the executor's tools are missing.
using MakeExecutor = std::function<std::unique_ptr<Executor>(const BuildSettings&, Machine&)>;

}  // namespace bld::engine
