#pragma once

#include "os/files.hpp"

namespace bld::finish {

// Runs patchelf once for each list of options. It works on a copy: the file may be read-only, or a hard link of one
// that needs another edit.
void edit_elf(const fs::path& file, const std::vector<Strings>& edits);

// The edit that sets a search path. An RPATH is inherited by libraries, and comes before LD_LIBRARY_PATH.
Strings search_path_edit(const Strings& entries, bool as_rpath);

}  // namespace bld::finish
