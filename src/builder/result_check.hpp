#pragma once

#include "builder/sections.hpp"

namespace bld::builder {

// Runs ## RESULTS. Its output becomes a file of the tree, so that it can be held against the baseline's, wherever that
// was built. The baseline also runs it at the levels that only its dependencies have.
Outcome record_results(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact);

// Adds what there is to say about the result at a higher level. An error means that it is beyond the tolerance.
void judge_result(std::string_view of_baseline, std::string_view found, const Tolerance& tolerance,
                  const std::string& subject, const std::string& baseline, AuditReport& report);

// Whether only an emulated CPU gives the results of a machine of that level. That is so where this one lacks the level,
// and where the packages hold code above it, which asks the CPU by itself.
bool needs_emulated_cpu(const std::vector<const Manifest*>& packages, const std::string& level);

}  // namespace bld::builder
