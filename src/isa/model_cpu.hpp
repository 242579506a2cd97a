#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "isa/known_bits.hpp"

namespace bld::isa {

// A CPU that a file is imagined to run on.
struct ModelCpu {
  std::string name;  // empty for one that has just what is asked of it
  Features features = 0;
  bool rare = false;

  // eax, ecx, edx and ebx, which is Zydis's order. Only the extensions are known: CPUs that have the same ones differ
  // in family, model and all else.
  std::array<Value, 4> cpuid(std::uint32_t leaf, std::uint32_t subleaf) const;
  // What xgetbv reports: the registers that the system saves.
  Value saved_state() const;
  // The word of libgcc's __cpu_model that __builtin_cpu_supports tests.
  Value libgcc_features() const;
};

// One with just these features, then the common ones with more, then the rare ones. A test of the wrong feature shows
// only on a CPU that has that one and lacks the right one.
std::vector<ModelCpu> cpus_with(Features features);

}  // namespace bld::isa
