#pragma once

#include <functional>

#include "model/source.hpp"
#include "sandbox/shell.hpp"

namespace bld::plan {

struct Draft;
class SpecReader;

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

std::vector<Problem> lint_draft(const Draft& draft, const SpecReader& reader, const PinTest& is_pinned,
                                sandbox::Shell& shell);
// By place, and a problem of a file that several specs include only once.
std::vector<Problem> sorted_problems(std::vector<Problem> problems);

}  // namespace bld::plan
