#pragma once

#include "os/replace.hpp"

namespace bld::relocate {

// Edits what a gzip file or each member of a zip archive holds, and packs it again.
void replace_in_packed_file(const fs::path& path, const os::Replacements& replacements);

}  // namespace bld::relocate
