#pragma once

#include "bench/compare.hpp"

namespace bld::bench {

// What a variant gains over the one that its machines would run if it were not built.
struct Benefit {
  std::string level;
  std::string over;    // the nearest level below it that brings a benefit, or else the lowest
  bool gains = false;  // some case is FAST by more than the threshold
  double best = 0;     // the lowest and highest differences of the rows that are not SAME, as fractions
  double worst = 0;
  double noise = 0;  // the largest of any row: a smaller gain may have gone unseen
};

// `results` has an entry for each of `levels`, from the lowest up. A level with nothing to compare is left out.
std::vector<Benefit> benefits(const Strings& levels, const std::vector<Results>& results, const Gate& gate);
// One sentence.
std::string benefit_text(const Benefit& benefit, const Gate& gate);

}  // namespace bld::bench
