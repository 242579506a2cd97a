#pragma once

#include <functional>
#include <memory>

#include "builder/job.hpp"
#include "builder/machine.hpp"
#include "builder/variant.hpp"

namespace bld::engine {

// Runs the jobs of one run, somewhere. It tells the machine's events what happens, failures too. Safe between threads.
class Executor {
 public:
  struct Launch {
    bool ok = false;
    // Empty if the job has ended. Otherwise it waits for the end, and returns whether the package is installed.
    std::function<bool()> await;
  };

  using MayKeep = std::function<bool(const Manifest&)>;

  virtual ~Executor() = default;

  // The caller holds the package's lock. Each dependency is installed, or was launched by this executor, which then
  // keeps the order. `taken` are the levels that need no build, and are installed together with the job's. What an
  // earlier run has left ready is used only if `may_keep` agrees.
  virtual Launch launch(const builder::Job& job, std::vector<builder::Arrival> taken, const MayKeep& may_keep) = 0;
};

// Called once, if there is anything to build. Throws if the executor's tools are missing.
using MakeExecutor = std::function<std::unique_ptr<Executor>(const BuildSettings&, builder::Machine&)>;

}  // namespace bld::engine
