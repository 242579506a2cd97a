#pragma once

#include "builder/sections.hpp"

namespace bld::builder {

// The uses of paths that were observed in one variant's build.
struct Observations {
  std::vector<os::Access> of_compilers;
  std::vector<os::Access> of_scripts;
  bool is_exact = true;  // if not, some program may have read anything
};

Observations observations_of(const Build& build, const Attempt& attempt);

// The build's own record. Where the observations are not exact, it has a coarse stand-in for all that may have been
// read.
Reads reads_of(const Build& build, const Observations& seen);
// For audit::VariantInput.
std::map<std::string, std::string> bypassed_headers(const Build& build, const Observations& seen);

}  // namespace bld::builder
