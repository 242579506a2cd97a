#pragma once

#include "os/files.hpp"
#include "os/sysroot.hpp"

namespace bld::elf {

// Those that the loader searches last.
Strings system_library_folders(const Machine& machine);
// Where the host's loader looks for a library that no search path leads to, in order. The files need not exist.
std::vector<fs::path> host_library_paths(const std::string& soname, const os::Sysroot& system = {});

inline bool is_named_as_shared_library(const fs::path& path) {
  return has_text(path.filename().string() + ".", ".so.");
}

// A GPU driver's libraries belong to the machine that runs, and one that builds or installs may have none.
bool is_driver_library(const std::string& soname);

}  // namespace bld::elf
