#pragma once

#include "base/stamps.hpp"
#include "os/files.hpp"

namespace bld::finish {

// Puts other hashes in place of those in a file, under all its names. Its time stays as it is.
// Returns whether it held any.
bool restamp_file(const fs::path& file, const Stamps& successors);
// The same for all files, names and links below a folder.
void restamp(const fs::path& folder, const Stamps& successors);

}  // namespace bld::finish
