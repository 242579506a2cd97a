#pragma once

#include "os/files.hpp"

namespace bld {

// A program of the CUDA toolkit, from PATH or the usual prefix. Empty if there is none.
inline std::string cuda_program(const std::string& name) {
  return os::find_program(name, os::get_env("PATH") + ":/usr/local/cuda/bin").value_or("");
}

constexpr std::string_view kKernelSource = "__global__ void KERNEL(int* p) { *p = 1; }\n";

}  // namespace bld
