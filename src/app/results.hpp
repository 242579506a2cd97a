#pragma once

#include "app/project.hpp"
#include "results/compare.hpp"

namespace bld::app {

struct LevelResult {
  std::string level;
  // "baseline", "same", "differs", "beyond tolerance", "not repeatable", "not run" or "failed"
  std::string result;
  bool emulated = false;
  results::Comparison comparison;  // with the baseline; for the baseline, of its two runs
  Strings causes;                  // the packages whose level changes the result
  Strings notes;
  int runs = 0;

  bool ok() const { return !contains(Strings{"beyond tolerance", "not repeatable", "failed"}, result); }
};

// Runs ## RESULTS of an installed package at each level, and finds the causes of each difference.
std::vector<LevelResult> compare_levels(Project& project, const Manifest& manifest);

}  // namespace bld::app
