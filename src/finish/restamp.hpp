#pragma once

#include "os/files.hpp"

namespace bld::finish {

// Puts one package hash in place of another in the files, names and links below a folder. Times stay as they are.
void restamp(const fs::path& folder, const std::string& old_hash, const std::string& new_hash);

}  // namespace bld::finish
