#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::store {

// Lets the owner change every folder and read every file, and drops set-id bits. Refuses FIFOs, sockets and devices.
void normalize_modes(const fs::path& tree);

// Gives text files the plain root in place of the alias, and makes links into the root relative.
// `final_tree` is where the tree will be installed.
void unpad_paths(const fs::path& tree, const fs::path& final_tree, const fs::path& root, const std::string& padding);
// The same for any other name of the root.
void rename_root(const fs::path& tree, const fs::path& final_tree, const std::string& alias, const fs::path& root);

// Sorted by path.
std::vector<FileEntry> scan_tree(const fs::path& tree, const fs::path& root);
// The folders that hold shared libraries. "." is the tree itself.
Strings library_dirs(const std::vector<FileEntry>& files);

// Brings the entry of an edited file up to date.
void note_rewrite(FileEntry& file, const fs::path& tree);

// Makes base/relative, but never through a link: a build's link must not lead our own writes out of its tree.
void make_real_folders(const fs::path& base, const fs::path& relative);

}  // namespace bld::store
