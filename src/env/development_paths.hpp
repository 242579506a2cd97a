#pragma once

#include "env/package_steps.hpp"

namespace bld::env {

// The search paths by which compilers and build systems find a tree.
Steps development_paths(const Artifact& artifact, const fs::path& tree);

}  // namespace bld::env
