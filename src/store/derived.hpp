#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::store {

// Adds what is in no image to a prefix that holds the manifest's variants: the hwcaps links, the launchers,
// the profile scripts, the toolfiles and the module files. Lists the launchers in the manifest.
void add_derived_files(Manifest& manifest, const fs::path& prefix, const fs::path& launcher);

// Where the baseline's real program is, once a launcher has taken its name.
fs::path baseline_program(const fs::path& program);

}  // namespace bld::store
