#pragma once

// Five of CUB's device algorithms, for callers without nvcc. A CUDA error is thrown as std::runtime_error.

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace cubbench {

using Values = std::vector<std::uint32_t>;

struct Device {
  std::string name;
  int compute_capability;  // 90
};

// The machine has no GPU, or no driver that can serve this program.
struct NoDevice : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The one that the algorithms run on. Throws NoDevice.
Device device();

struct Run {
  Values values;
  Values keys;                  // of reduce_by_key alone
  std::vector<double> seconds;  // on the GPU, with a cold L2 cache, for each sample
};

// Each runs once to warm up, and then `samples` times. Inputs have 1 to 2^31 - 1 elements, and sums wrap around.
Run reduce_sum(const Values& values, int samples);
Run reduce_max(const Values& values, int samples);
Run select_flagged(const Values& values, const std::vector<std::uint8_t>& flags, int samples);
// One sum for each run of equal keys.
Run reduce_by_key(const Values& keys, const Values& values, int samples);
Run merge_sort(const Values& values, int samples);

}  // namespace cubbench
