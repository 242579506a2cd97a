#pragma once

#include "engine/decision.hpp"
#include "engine/snapshot.hpp"
#include "model/event.hpp"
#include "plan/planner.hpp"
#include "sched/jobserver.hpp"

namespace bld::engine {

// The same for every root and level, so that the compile cache hits and the results do not depend on them.
constexpr const char* kSandboxWork = "/bld-work";

// What the builds of one run share. None of it changes during the run, except through its own locks.
struct Context {
  const Settings& settings;
  const Plan& plan;
  const plan::Planner& planner;
  const store::Store& store;
  Snapshot& snapshot;
  Witness& witness;
  EventStream& events;
  sched::Jobserver& jobs;
  bool keep_going = false;
  bool one_level = false;  // other processes may be building the package's other levels
};

// Some of a package's dependencies, as installed.
struct Dependencies {
  std::vector<const Manifest*> packages;  // dependencies first
  std::vector<Dependency> system;
};

}  // namespace bld::engine
