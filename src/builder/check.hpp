#pragma once

#include "builder/sections.hpp"

namespace bld::builder {

// Runs %check, and again on the oldest CPU if the audit has left something open. Notes the results in `artifact`.
Outcome check_variant(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact);

// Runs ## RESULTS. Its output becomes a file of the tree, so that it can be held against the baseline's, wherever that
// was built.
Outcome record_results(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact);

}  // namespace bld::builder
