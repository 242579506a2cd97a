#pragma once

#include "base/hash.hpp"

namespace bld::plan {

struct ChangedLine {
  bool added = false;
  int number = 0;  // in the new text if added, else in the old
  std::string text;
};

// How one input of a hash differs. An input that came or went has only added or only removed lines.
struct Change {
  std::string label;
  std::string kind;  // "changed", "added" or "removed"
  std::vector<ChangedLine> lines;
  std::string level;  // set by the caller, for an input of one variant

  // The package that this input stands for, or nothing.
  std::string dependency() const;
};

std::vector<Change> compare_inputs(const HashInputs& before, const HashInputs& after);

}  // namespace bld::plan
