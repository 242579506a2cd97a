#pragma once

// CUDA's fat binaries. NVIDIA does not publish the format; a test checks this reading against cuobjdump.
//   container: u32 magic 0xba55ed50, u16 version, u16 header size, u64 size of the entries that follow
//   entry:     u16 kind, u16, u32 header size, u64 payload size, ..., u32 architecture at 28, u64 flags at 40,
//              u64 size before compression at 56

#include "gpu/device_code.hpp"
#include "os/files.hpp"

namespace bld::gpu {

// The bytes of a .nv_fatbin section.
Units parse_fatbins(std::string_view bytes);
// Of a program, library, object, static archive or .fatbin file. None for any other file.
Units read_fatbins(const fs::path& path);

}  // namespace bld::gpu
