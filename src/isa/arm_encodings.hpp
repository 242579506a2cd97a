#pragma once

#include "isa/level_table.hpp"

namespace bld::isa {

// The A64 instructions whose bits under `mask` are `value`.
struct ArmEncoding {
  std::uint32_t mask = 0;
  std::uint32_t value = 0;
  Features needs = 0;
  std::string_view name;  // of one of them
};

// It needs nothing for an instruction of Armv8.0, and may need anything for a word that is no instruction.
const ArmEncoding& arm_encoding_of(std::uint32_t word);

}  // namespace bld::isa
