#include "bench/benefit.hpp"

#include <fmt/format.h>

#include "isa/level.hpp"

namespace bld::bench {

std::vector<Benefit> benefits(const Strings& levels, const std::vector<Results>& results, const Gate& gate) {
  std::vector<Benefit> all;
  std::vector<size_t> worth_building{0};
  for (size_t i = 1; i < levels.size(); ++i) {
    size_t below = 0;
    for (const size_t other : worth_building) {
      if (parse_level(levels[other]).runs_on(parse_level(levels[i]).features)) below = other;
    }
    Benefit benefit{levels[i], levels[below]};
    bool compared = false;
    for (const Row& row : compare(results.at(below), results.at(i), gate).rows) {
      if (!gate.covers(row.ref)) continue;
      compared = true;
      benefit.noise = std::max(benefit.noise, row.noise);
      if (row.status == Status::kSame) continue;
      benefit.best = std::min(benefit.best, row.diff);
      benefit.worst = std::max(benefit.worst, row.diff);
    }
    benefit.gains = benefit.best < -gate.threshold;
    if (benefit.gains) worth_building.push_back(i);
    if (compared) all.push_back(benefit);
  }
  return all;
}

std::string benefit_text(const Benefit& benefit, const Gate& gate) {
  std::string text = benefit.gains ? fmt::format("{} takes up to {:.1f}% less time than {}", benefit.level,
                                                 -benefit.best * 100, benefit.over)
                                   : fmt::format("{} brings no benefit over {}", benefit.level, benefit.over);
  if (benefit.worst > gate.threshold) text += fmt::format("; it takes up to {:.1f}% more", benefit.worst * 100);
  if (!benefit.gains && benefit.noise > gate.threshold) {
    text += fmt::format("; but the noise of {:.1f}% could hide one", benefit.noise * 100);
  }
  return text + ".";
}

}  // namespace bld::bench
