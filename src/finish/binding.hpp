#pragma once

#include "os/files.hpp"

namespace bld::finish {

// Keeps a variant's libraries apart from those of other levels. Each gets the soname NAME.LEVEL, so whatever is linked
// against it asks the loader for this variant and no other. Doing it twice changes nothing.
void bind_to_level(const fs::path& tree, const std::string& level);

}  // namespace bld::finish
