#pragma once

#include "store/root_files.hpp"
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
// With `own_files_only` it looks at the prefix alone, and is quick: a file that nothing has touched since the install
// is not read, and of a mode only the executable bit counts.
std::vector<Problem> verify(const Store& store, const fs::path& directory, bool own_files_only = false);
inline auto verify_own_files(const Store& store, const fs::path& directory) { return verify(store, directory, true); }

// Throws if verify_own_files() finds a problem. Whatever is built against a damaged package would be wrong for good.
void require_intact(const Store& store, const fs::path& directory);

// bld replaces and deletes only what it can show that it made.

// Throws if something other than a package or a link to one stands where that prefix belongs.
void require_own_place(const Store& store, const fs::path& directory);

// A name below .bld/rescued that is not taken. bld never deletes anything there.
fs::path new_rescue_place(const Store& store, const std::string& name);

// Before a prefix is replaced or deleted: what was added to it or edited in it gets a copy below .bld/rescued.
void rescue_foreign_files(const Store& store, const fs::path& directory, const Warn& warn);

}  // namespace bld::store
