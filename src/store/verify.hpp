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

// Holds an installed prefix against its manifest: the artifacts, the derived files, and what it needs of the root.
// Paths are relative to the prefix, and absolute if they lie outside it.
std::vector<Problem> verify(const Store& store, const fs::path& directory);

// The same for the prefix alone, and quick: a file that nothing has touched since the install is not read. Of a mode,
// only the executable bit counts.
std::vector<Problem> verify_own_files(const Store& store, const fs::path& directory);

// Throws if that finds a problem. Whatever is built against a damaged package would be wrong for good.
void require_intact(const Store& store, const fs::path& directory);

}  // namespace bld::store
