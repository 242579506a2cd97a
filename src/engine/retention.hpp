#pragma once

#include "model/plan.hpp"

// What `bld gc` must be told, as directories below the root.
namespace bld::engine {

// All that a run of the plan may use or make.
Strings planned_directories(const Plan& plan);
// What is installed along with the package, although no manifest names it.
Strings companion_directories(const Plan& plan, const Package& package);

}  // namespace bld::engine
