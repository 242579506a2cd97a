#pragma once

#include "store/store.hpp"

namespace bld::store {

struct Problem {
  std::string path;
  std::string kind;  // "missing", "changed", "extra" or "unreadable"
  std::string detail;
};

// How `found` departs from `expected`. Both are sorted by path.
std::vector<Problem> compare_files(const std::vector<FileEntry>& expected, const std::vector<FileEntry>& found);

// Holds an installed prefix against its manifest: the images, the derived files, and what it needs of the root.
// Paths are relative to the prefix, and absolute if they lie outside it.
std::vector<Problem> verify(const Store& store, const fs::path& directory);

// Whether the file or link at `path` is what `entry` describes.
bool is_as_recorded(const FileEntry& entry, const fs::path& path);

}  // namespace bld::store
