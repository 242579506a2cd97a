#pragma once

#include "base/shim_format.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"

namespace bld::platform {

// By the name alone: "MACHINE-linux-gnu-g++-12" is gcc. The assembler and the linker count.
// Nothing for other programs.
std::optional<shim_format::Family> compiler_family(std::string_view name);

// A compiler's name in a folder of the build's PATH.
struct Compiler {
  shim_format::Family family;
  fs::path seen;  // as the build sees it
  fs::path file;  // on the host: the real program behind links and wrapper scripts; empty if we cannot tell
  fs::path host;  // on the host: the name itself
};

// In PATH's order, and without cross compilers. A folder is {on the host, as the build sees it}.
std::vector<Compiler> find_compilers(const std::vector<std::pair<fs::path, fs::path>>& folders,
                                     const os::Sysroot& system);

}  // namespace bld::platform
