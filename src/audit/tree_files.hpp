#pragma once

#include "os/files.hpp"

namespace bld::audit {

// Both are sorted.
Strings only_in(const Strings& these, const Strings& others);

// The first of `patterns` that covers the file, or null.
const std::string* matching_glob(const Strings& patterns, const std::string& file);

// One of glibc's or a compiler's run-time libraries.
bool is_runtime_library(const std::string& soname);

// True for what splitting debug information adds to a tree. Those names differ from level to level.
bool is_split_debug_path(const std::string& name);

}  // namespace bld::audit
