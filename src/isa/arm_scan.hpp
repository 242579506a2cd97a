#pragma once

#include "isa/scan.hpp"

namespace bld::isa {

// Finds the functions with instructions beyond `allowed`. It follows no way to them, so only the compiler's outline
// atomics are proved to be safe.
Scan scan_arm_code(const Code& code, Features allowed, OtherMeans means);

// By its word and its kind. Empty if it needs no extension.
std::string describe_arm_instruction(std::uint32_t word);

// The instruction at an offset of the region. It is 0, which is none, beyond the region's ends.
std::uint32_t arm_word_at(const Code::Region& region, size_t offset);

}  // namespace bld::isa
