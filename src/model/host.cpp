#include "model/host.hpp"

namespace bld {

std::string Host::default_arch() const {
  return distribution + "_" + (machine == "x86_64" ? "amd64" : machine) + "_gcc" + split(compiler.version, '.')[0];
}

}  // namespace bld
