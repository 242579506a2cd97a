#pragma once

#include "env/package_steps.hpp"

namespace bld::env {

// The search paths by which compilers, build systems, Python and man find a package.
Steps development_paths(const Manifest& package, const Audience& audience);
Steps system_development_paths(const fs::path& prefix, const Audience& audience);

// The folders of its tree that go into PYTHONPATH: those that its spec names, or else its site-packages.
Strings python_folders(const Manifest& package, const Artifact& artifact);

}  // namespace bld::env
