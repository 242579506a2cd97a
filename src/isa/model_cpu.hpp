#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "isa/level_table.hpp"

namespace bld::isa {

// A CPU that a file is imagined to run on.
struct ModelCpu {
  std::string_view name;  // empty for one that has just what is asked of it
  Features features = 0;
  bool amd = false;

  // eax, ecx, edx and ebx, which is Zydis's order. Nothing for a leaf that reports no extension.
  std::optional<std::array<std::uint32_t, 4>> cpuid(std::uint32_t leaf, std::uint32_t subleaf) const;
  // What xgetbv reports: the registers that the system saves.
  std::uint32_t saved_state() const;
  // The word of libgcc's __cpu_model that __builtin_cpu_supports tests.
  std::uint32_t libgcc_features() const;
};

// One with just these features, and then real ones with more. A test of the wrong feature shows only on a CPU that has
// that one and lacks the right one.
std::vector<ModelCpu> cpus_with(Features features);

// The value of qemu's -cpu for the oldest CPU of a level. Empty if qemu cannot play it.
std::string_view emulated_cpu(const Level& level);

}  // namespace bld::isa
