#pragma once

#include <map>
#include "base/text.hpp"

namespace bld::gpu {

// "sm_90a", "compute_90a" and "9.0a" all give "90a". Throws a usage error for anything else.
std::string parse_cuda_arch(std::string_view text);
// Sorted from the oldest up, each once; "90" comes before "90a".
Strings parse_cuda_archs(const Strings& texts);
// The architecture that gets PTX: the newest, without its suffix, since suffixed PTX runs on no later GPU.
std::string ptx_arch(const Strings& archs);
// One -gencode for each architecture's machine code, and one for the PTX.
std::string gencode_flags(const Strings& archs);
// Throws a usage error for a list that nvcc refuses as a whole.
void require_compatible(const Strings& archs);

// The same list for CMake, as CUDAARCHS. Most releases reject the suffix f there, so those go into CUDAFLAGS.
std::map<std::string, std::string> cmake_variables(const Strings& archs);

// $NVCCFLAGS: the host compiler's flags as nvcc takes them, and those for the architectures, if there are any.
std::string nvcc_flags(const std::string& host_flags, const Strings& archs);
// Each sm_NN or compute_NN of a line, and its number.
std::map<std::string, std::string> spelt_archs(std::string_view line);

}  // namespace bld::gpu
