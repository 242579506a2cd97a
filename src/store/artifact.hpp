#pragma once

#include "base/machine.hpp"
#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::store {

// Lets the owner change every folder and read every file, and drops set-id bits. Refuses FIFOs, sockets and devices.
void normalize_modes(const fs::path& tree);

// Sorted by path. The programs and libraries of another machine count as data.
std::vector<FileEntry> scan_tree(const fs::path& tree, const fs::path& root, const Machine& machine);
// The folders that hold shared libraries. "." is the tree itself.
Strings library_dirs(const std::vector<FileEntry>& files);

// Makes base/relative, but never through a link: a build's link must not lead our own writes out of its tree.
void make_real_folders(const fs::path& base, const fs::path& relative);

// Each edit, copy and download makes new files. These give back what a package relies on beside its bytes.

// For each further name of a file, its first.
using HardLinks = std::map<std::string, std::string>;

HardLinks find_hard_links(const fs::path& tree);
HardLinks recorded_hard_links(const std::vector<FileEntry>& files);
// Of the packages' own, those that CVMFS can hold. The names are relative to the root.
HardLinks hard_links_within_folders(const std::vector<Manifest>& packages);
// Joins those names again that still have the same bytes. Names in different folders may have got different RUNPATHs.
void restore_hard_links(const fs::path& tree, const HardLinks& links);

// Gives all files one time, so that none is older than a file that it was made from. The build's own order would
// differ from run to run. Files that an installed prefix shares stay as they are, and give the others their time.
void give_one_time(const fs::path& prefix);

}  // namespace bld::store
