#pragma once

#include "model/manifest.hpp"

namespace bld::env {

// The derived files of a prefix (init.sh, init.csh, toolfiles, module files), by path relative to it. Pure.
// A path that the baseline's artifact has is left out: the package's own file wins.
// With the manifests of all its `dependencies`, the scripts are larger and quicker.
std::map<std::string, std::string> profile_files(const Manifest& package, const fs::path& root,
                                                 const std::vector<Manifest>& dependencies = {});

}  // namespace bld::env
