#pragma once

#include "model/settings.hpp"

namespace bld {

// A package that the host provides, as probed.
struct SystemPackage {
  std::string version;
  std::string identity;  // all that the probe printed; enters the hash
  fs::path prefix;       // "/usr" if the entry names none
};

struct CudaToolkit {
  fs::path prefix;  // holds bin/nvcc
  std::string version;
};

// Whether its loader searches the glibc-hwcaps folders.
bool has_hwcaps_loader(const std::string& glibc_version);

// The machine that builds, or the image.
struct Host {
  std::string distribution;  // "debian12"
  std::string machine;       // "x86_64"
  std::string glibc;
  std::string binutils;
  SystemPackage compiler;  // the `system` entry gcc, or else the host's; no version if there is none

  // "debian12_amd64_gcc12"
  std::string default_arch() const;
};

}  // namespace bld
