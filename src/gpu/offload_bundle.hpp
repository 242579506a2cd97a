#pragma once

// clang's offload bundles, in which HIP keeps the device code of one source.
//   plain:      "__CLANG_OFFLOAD_BUNDLE__", u64 count, and for each entry u64 offset, u64 size, u64 length, and an id
//               such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-
//   compressed: "CCOB", u16 version, u16 method (0 zlib, 1 zstd), the bundle's size, the plain size, u64 hash, and the
//               compressed plain bundle. Version 1 lacks the first size; both have 32 bits before version 3, then 64.

#include "gpu/device_code.hpp"
#include "os/files.hpp"

namespace bld::gpu {

// The bytes of a .hip_fatbin section.
Units parse_offload_bundles(std::string_view bytes);
// Also of a .hsaco file, which is a bundle or the ELF file of one architecture.
Units read_offload_bundles(const fs::path& path);

}  // namespace bld::gpu
