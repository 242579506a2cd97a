#pragma once

#include "store/root_files.hpp"

// bld replaces and deletes only what it can show that it made.
namespace bld::store {

// Throws if something other than a package or a link to one stands where that prefix belongs.
void require_own_place(const Store& store, const fs::path& directory);

// A name below .bld/rescued that is not taken. bld never deletes anything there.
fs::path new_rescue_place(const Store& store, const std::string& name);

// Before a prefix is replaced or deleted: what was added to it or edited in it gets a copy below .bld/rescued.
void rescue_foreign_files(const Store& store, const fs::path& directory, const Warn& warn);

}  // namespace bld::store
