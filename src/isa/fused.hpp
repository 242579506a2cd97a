#pragma once

#include "os/files.hpp"

namespace bld::isa {

// The fused multiply-add instructions in a file. They round once where the two of an older CPU round twice.
size_t count_fused_instructions(const fs::path& file);

}  // namespace bld::isa
