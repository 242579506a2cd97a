#pragma once

#include "change/outcome.hpp"
#include "model/plan.hpp"

namespace bld::change {

// The variants of those packages, and of any other that the run built, in the order of the plan.
std::vector<Job> read_jobs(const Plan& plan, const Strings& packages, const std::vector<Event>& events);
std::vector<Failure> read_failures(const std::vector<Event>& events);

}  // namespace bld::change
