#pragma once

#include "engine/context.hpp"

namespace bld::engine {

// --check-reproducible: builds the plan's targets, which this run has just installed, once more with another job
// count and no compile cache. It installs nothing, and reports each variant whose files differ as a failure.
// `targets` are as the user wrote them.
bool builds_the_same_again(const Context& first, const Strings& targets, const Decisions& decisions);

}  // namespace bld::engine
