#pragma once

#include "builder/sources.hpp"
#include "engine/run.hpp"
#include "reuse/resolver.hpp"
#include "store/lease.hpp"

namespace bld::engine {

// What lasts through a run.
struct Run {
  const Settings& settings;
  const Plan& plan;
  platform::Platform& platform;
  const store::Store& store;
  const Request& request;
  EventStream& events;

  store::Lease lease{store, plan.directories()};
  builder::Snapshot snapshot{settings, store};
  reuse::Witness witness{settings, plan, platform};
  reuse::Offers offers{settings, store, events};
  reuse::Resolver resolver{plan, store, witness, &offers, {request.rebuild, request.force_relocation}};

  std::mutex mutex;  // for the rest, by package
  std::set<std::string> finished;
  std::set<std::string> failed;
  std::map<std::string, builder::Job> jobs;  // those that --check-reproducible runs again
};

// Does the work that a forecast shows. A package may turn out to need a build that the forecast did not see, because a
// dependency has come out differently. Its sources and its build dependencies are then not at hand, so it waits, with
// its dependents, for the next round. Returns whether any waits.
bool run_round(Run& run, const reuse::Decisions& forecast);

// Lays out the variants that the decision takes from a cache or an earlier build, lowest first. If one of those sources
// fails, there is nothing, and the resolver will not offer that source again. `scratch` is in the root, and not made
// yet.
std::optional<std::vector<builder::Arrival>> take(Run& run, const Package& package, const reuse::Decision& decision,
                                                  const fs::path& scratch);

// --check-reproducible: runs the targets' jobs once more, with another job count and no compile cache. It installs
// nothing, and reports each variant whose files differ as a failure.
bool check_reproducible(Run& run);

}  // namespace bld::engine
