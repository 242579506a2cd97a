#pragma once

// Compares what two runs of a program have printed: numbers as numbers, and all else as text, whatever blanks part it.

#include <cstdint>
#include <functional>
#include <set>

#include "base/text.hpp"
#include "model/recipe.hpp"

namespace bld::results {

struct Mismatch {
  std::uint64_t line = 0;
  std::string expected;  // empty if that output has nothing there
  std::string found;
};

struct Comparison {
  std::uint64_t values = 0;       // the numbers of the first output
  std::uint64_t differences = 0;  // of numbers and of words
  std::uint64_t beyond = 0;       // those of them outside the tolerance
  // Relative to the larger number. It is 1 for a word, a NaN or an infinity.
  double worst = 0;
  std::vector<Mismatch> first;

  // "3 of 10 values differ, by up to 2.2e-16; first in line 2: 0.1 and 0.2"
  std::string text() const;
};

Comparison compare(std::string_view expected, std::string_view found, const Tolerance& tolerance);

// "1e-12", or "1e-12 (absolute 1e-30)"
std::string describe(const Tolerance& tolerance);

using Suspects = std::set<size_t>;

// Those of `count` suspects that change a result, alone or only together. `differs` runs with just these raised. It
// must hold for all of them and not for none. Each cause costs about two runs for each halving of `count`.
Suspects find_causes(size_t count, const std::function<bool(const Suspects&)>& differs);

}  // namespace bld::results
