#pragma once

#include <string>

namespace bld::plan {

// The package that every other one needs unless it says NOCOMPILER, and the one that ## CUDA needs.
inline const std::string kCompilerName = "gcc";
inline const std::string kCudaName = "cuda";

}  // namespace bld::plan
