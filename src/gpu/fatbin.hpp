#pragma once

// CUDA's fat binaries. NVIDIA does not publish the format; a test checks this reading against cuobjdump.
//   container: u32 magic 0xba55ed50, u16 version, u16 header size, u64 size of the entries that follow
//   entry:     u16 kind, u16, u32 header size, u64 payload size, ..., u32 architecture at 28, u64 flags at 40,
//              u64 size before compression at 56

#include "os/files.hpp"

namespace bld::gpu {

struct DeviceCode {
  enum class Kind { kPtx, kMachine, kLto };  // kLto becomes machine code when it is linked

  Kind kind = Kind::kMachine;
  std::string arch;  // "90", "90a", "100f"
};

// The device code of one translation unit, or of one device link.
struct Fatbin {
  std::string member;        // of a static archive
  bool relocatable = false;  // compiled with -rdc: input for a device link
  bool hollow = false;       // it holds no function, like the one that nvcc adds to whatever it links
  bool guessed = false;      // by its size alone, since it is compressed in a way that we do not read
  std::vector<DeviceCode> codes;
};

struct Fatbins {
  std::vector<Fatbin> all;
  bool damaged = false;  // then `all` has those before the damage
};

// The bytes of a .nv_fatbin section.
Fatbins parse_fatbins(std::string_view bytes);
// Of a program, library, object, static archive or .fatbin file. None for any other file.
Fatbins read_fatbins(const fs::path& path);

// How the next function's answer starts if machine code is missing.
constexpr const char* kNoMachineCode = "no machine code for ";

// What the units lack of machine code for each of `archs`, and of PTX for the newest.
// Empty if nothing is missing. Every unit must be complete: a kernel runs only on what its own unit was built for.
std::string missing_device_code(const std::vector<Fatbin>& units, const Strings& archs);

}  // namespace bld::gpu
