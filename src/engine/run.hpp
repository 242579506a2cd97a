#pragma once

#include "engine/executor.hpp"
#include "model/event.hpp"

namespace bld::engine {

struct Request {
  Strings targets;  // as the user wrote them
  bool keep_going = false;
  bool rebuild = false;
  bool check_reproducible = false;  // goes with `rebuild`
  bool no_cutoff = false;
  bool keep_targets = true;       // from gc
  bool force_relocation = false;  // of cache entries whose built-in paths cannot all be changed

  MakeExecutor executor;
};

// Brings the root up to the plan, and tells `events` all that happens. Returns whether it got there.
bool run_plan(const Settings& settings, const Plan& plan, platform::Platform& platform, const store::Store& store,
              const Request& request, EventStream& events);

}  // namespace bld::engine
