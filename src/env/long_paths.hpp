#pragma once

#include "env/steps.hpp"

namespace bld::env {

// The kernel starts no program while a variable is longer than 128 KiB. A search path that would be so long names the
// root by `plain_root`, if that is given. Throws if it is still too long.
void fit_search_paths(Steps& steps, const fs::path& root, const fs::path& plain_root);

}  // namespace bld::env
