#pragma once

// The kinds of machine that bld builds for, by the names that other programs give them. What their instructions and
// levels are is in `isa`. Header-only and free of allocation, for the launcher and the shim.

#include <elf.h>

#include <array>
#include <string_view>

namespace bld {

struct Machine {
  std::string_view
      name;  // as `uname -m` prints it; it also starts the names of compilers, of qemu and of Rust's target
  unsigned elf_type;
  std::string_view title;      // in messages, and in the loader's cache
  std::string_view in_arch;    // in the name of an architecture, as cmsBuild has it
  std::string_view in_images;  // in the description of a container
  std::string_view triplet;    // as config.guess prints it
  std::string_view multiarch;  // the folder of Debian's libraries and headers
  std::string_view loader;     // glibc's
  std::string_view levels;     // those that are built by default
  unsigned long largest_page;  // with which its kernels are built
  bool has_level_folders;      // glibc's loader has folders glibc-hwcaps/LEVEL for it

  bool operator==(const Machine& other) const { return this == &other; }
};

inline constexpr Machine kX86{"x86_64",
                              EM_X86_64,
                              "x86-64",
                              "amd64",
                              "amd64",
                              "x86_64-pc-linux-gnu",
                              "x86_64-linux-gnu",
                              "/lib64/ld-linux-x86-64.so.2",
                              "x86-64-v2 x86-64-v3 x86-64-v4",
                              4096,
                              true};
inline constexpr Machine kArm{"aarch64",
                              EM_AARCH64,
                              "AArch64",
                              "aarch64",
                              "arm64",
                              "aarch64-unknown-linux-gnu",
                              "aarch64-linux-gnu",
                              "/lib/ld-linux-aarch64.so.1",
                              "armv8-a neoverse-n1 neoverse-v1",
                              65536,
                              false};
inline constexpr std::array kMachines{&kX86, &kArm};
// Stands for any machine that bld can plan for and cannot build for.
inline constexpr Machine kOtherMachine{.name = "another machine", .levels = "generic"};

// The one that this program is compiled for.
#ifdef __aarch64__
inline constexpr const Machine& kThisMachine = kArm;
#else
inline constexpr const Machine& kThisMachine = kX86;
#endif

// By any of its names. Null for an unknown one.
constexpr const Machine* find_machine(std::string_view word) {
  for (const Machine* machine : kMachines) {
    if (word == machine->name || word == machine->in_images) return machine;
  }
  return nullptr;
}

// That of the 64-bit ELF file with which `bytes` begin. Null for any other.
constexpr const Machine* machine_of_elf(std::string_view bytes) {
  constexpr size_t kTypeAt = 18;
  if (!bytes.starts_with("\177ELF\2\1\1") || bytes.size() < kTypeAt + 2 || bytes[kTypeAt + 1] != 0) return nullptr;
  for (const Machine* machine : kMachines) {
    if (static_cast<unsigned char>(bytes[kTypeAt]) == machine->elf_type) return machine;
  }
  return nullptr;
}

}  // namespace bld
