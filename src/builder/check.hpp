#pragma once

#include "builder/old_cpu.hpp"
#include "builder/sections.hpp"

namespace bld::builder {

// Runs %check, and again on the oldest CPU if the audit has left something open. Notes the results in `artifact`.
Outcome check_variant(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact);

// The oldest CPU of a level, for the tests of that build.
OldCpu old_cpu_for(const Build& build, const std::string& level);

}  // namespace bld::builder
