#include "cases.hpp"

#include <algorithm>
#include <numeric>
#include <random>

using cubbench::Run;
using cubbench::Values;

std::vector<Case> run_cases(size_t elements, int samples) {
  std::mt19937 random(1);
  Values values(elements);
  Values keys(elements);
  std::vector<std::uint8_t> flags(elements);
  Run selected;
  Run sums;
  for (size_t i = 0; i < elements; ++i) {
    values[i] = static_cast<std::uint32_t>(random());
    flags[i] = random() % 2 == 0;
    if (flags[i] != 0) selected.values.push_back(values[i]);
    // Runs of about 16 equal keys.
    if (i == 0 || random() % 16 == 0) {
      sums.keys.push_back(static_cast<std::uint32_t>(i));
      sums.values.push_back(0);
    }
    keys[i] = sums.keys.back();
    sums.values.back() += values[i];
  }
  Run sorted{values, {}, {}};
  std::sort(sorted.values.begin(), sorted.values.end());

  std::vector<Case> cases;
  const auto add = [&](const char* algorithm, const Run& gpu, const Run& cpu) {
    cases.push_back({algorithm, elements, gpu.values == cpu.values && gpu.keys == cpu.keys, gpu.seconds});
  };
  add("reduce_sum", cubbench::reduce_sum(values, samples),
      {{std::accumulate(values.begin(), values.end(), 0U)}, {}, {}});
  add("reduce_max", cubbench::reduce_max(values, samples), {{sorted.values.back()}, {}, {}});
  add("select_flagged", cubbench::select_flagged(values, flags, samples), selected);
  add("reduce_by_key", cubbench::reduce_by_key(keys, values, samples), sums);
  add("merge_sort", cubbench::merge_sort(values, samples), sorted);
  return cases;
}
