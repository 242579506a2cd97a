#include "model/host.hpp"

#include <cstring>

namespace bld {

bool has_hwcaps_loader(const std::string& glibc_version) {
  const size_t at = glibc_version.find("2.");
  return at != std::string::npos && ::strverscmp(glibc_version.c_str() + at, "2.33") >= 0;
}

std::string Host::default_arch() const {
  return distribution + "_" + (machine == "x86_64" ? "amd64" : machine) + "_gcc" + split(compiler.version, '.')[0];
}

}  // namespace bld
