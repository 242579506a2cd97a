#pragma once

#include "gpu/fatbin.hpp"

namespace bld::gpu {

// How the next function's answer starts if machine code is missing.
constexpr const char* kNoMachineCode = "no machine code for ";

// What the units lack of machine code for each of `archs`, and of PTX for the newest.
// Empty if nothing is missing. Every unit must be complete: a kernel runs only on what its own unit was built for.
std::string missing_device_code(const std::vector<Fatbin>& units, const Strings& archs);

}  // namespace bld::gpu
