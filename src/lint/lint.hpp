#pragma once

#include <functional>

#include "model/recipe.hpp"
#include "plan/planner.hpp"

namespace bld::lint {

// The rule of a problem that stops a plan or a build. All others are warnings.
constexpr std::string_view kErrorRule = "error";
const Strings& warning_rules();

struct Problem {
  std::string rule;  // "missing-digest"
  Error detail;

  bool is_error() const { return rule == kErrorRule; }
};

// Whether bld.lock has a digest for the source.
using PinTest = std::function<bool(const Source&)>;

// The problems of these packages' specs, or of all spec files, and the errors in what they need. Sorted by place, and
// a problem of a file that several specs include stands once.
std::vector<Problem> find_problems(plan::Planner& planner, const Strings& targets, const PinTest& is_pinned);

}  // namespace bld::lint
