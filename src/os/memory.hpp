#pragma once

#include <cstdint>

namespace bld::os {

// In bytes: what the machine has free, or the limit of our control group if that is less.
std::uint64_t available_memory();

}  // namespace bld::os
