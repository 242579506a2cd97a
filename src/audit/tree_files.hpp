#pragma once

#include "os/files.hpp"

namespace bld::audit {

// The regular files below `tree`, relative to it, sorted. Follows no link.
Strings regular_files(const fs::path& tree);
// Follows links.
bool is_readable_file(const fs::path& path);
// Both are sorted.
Strings only_in(const Strings& these, const Strings& others);
// "a, b, c and 4 more", for a message.
std::string some_of(const Strings& names);
// The first of `patterns` that covers the file, or null.
const std::string* matching_glob(const Strings& patterns, const std::string& file);

}  // namespace bld::audit
