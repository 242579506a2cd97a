#pragma once

#include "model/audit.hpp"
#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::audit {

// The loader mixes levels, so they must be interchangeable. Errors: a file or soname of the baseline that `tree`
// lacks. Warnings: headers or exported symbols that differ, and code that nothing would select at run time.
// Both trees are pure artifacts, without derived files.
std::vector<Finding> compare_with_baseline(const fs::path& baseline_tree, const fs::path& tree,
                                           const std::string& level, const Mixing& mixing = {},
                                           bool has_filters = true);

bool is_public_header(const std::string& name);
// The first file that tells other code how to compile against the package, and that the two builds wrote differently:
// a header, a Fortran module, or flags for pkg-config, CMake or a script. Or nothing.
std::string differing_interface(const Artifact& baseline, const fs::path& baseline_tree, const Artifact& artifact,
                                const fs::path& tree);

}  // namespace bld::audit
