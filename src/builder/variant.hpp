#pragma once

// One variant, from its sources to an audited and checked artifact.

#include <atomic>

#include "builder/arrival.hpp"
#include "builder/sections.hpp"

namespace bld::builder {

// What the variants of a package have in common that are built side by side.
struct Siblings {
  const Job& job;
  Machine& machine;
  Dependencies visible;  // the build closure
  Dependencies linked;   // the run closure
  bool apart = false;    // other processes may be building the other levels
  int count = 1;
  std::atomic<bool> abandoned = false;  // one has failed, and the others stop after their current step
};

// A variant whose sections can start.
struct Prepared {
  Build build;
  Artifact artifact;                 // as far as it is known before the build
  std::vector<os::Access> accesses;  // of the spec's shell macros
};

// Expands the spec and lays out the sources. Siblings share those, so they take turns. Nothing after a failure.
std::shared_ptr<const Prepared> prepare_variant(const Siblings& siblings, const Variant& variant, Phases& phases);

// Waits for slots. It starts again after a lack of memory, with fewer jobs, when a section has wanted ptrace, and
// for a detour. The
// workspace stays whole until the arrival is taken. Nothing after a failure, which `phases` has reported.
std::optional<Arrival> build_variant(Siblings& siblings, std::shared_ptr<const Prepared> prepared, Phases& phases);

}  // namespace bld::builder
