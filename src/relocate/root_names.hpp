#pragma once

#include "os/files.hpp"

namespace bld::relocate {

// Gives text files the plain root in place of `alias`, another name of it, and makes links into the root relative.
// `final_tree` is where the tree will be installed.
void rename_root(const fs::path& tree, const fs::path& final_tree, const std::string& alias, const fs::path& root);

}  // namespace bld::relocate
