#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::store {

// Lets the owner change every folder and read every file, and drops set-id bits. Refuses FIFOs, sockets and devices.
void normalize_modes(const fs::path& tree);

// Sorted by path.
std::vector<FileEntry> scan_tree(const fs::path& tree, const fs::path& root);
// The folders that hold shared libraries. "." is the tree itself.
Strings library_dirs(const std::vector<FileEntry>& files);

// Makes base/relative, but never through a link: a build's link must not lead our own writes out of its tree.
void make_real_folders(const fs::path& base, const fs::path& relative);

}  // namespace bld::store
