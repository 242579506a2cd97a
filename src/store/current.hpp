#pragma once

#include "store/store.hpp"

namespace bld::store {

// Of a package's builds, the current one is the one that the latest `bld build` has planned.

// Below the root: the module files of all packages.
constexpr const char* kModuleFolder = "etc/modulefiles";

// Records that, links its module files into kModuleFolder, and makes them the default there.
void make_current(const Store& store, const Manifest& manifest);
bool is_current(const Store& store, const Manifest& manifest);
// Undoes it, for a package that has been removed.
void withdraw_modules(const Store& store, const fs::path& directory);

}  // namespace bld::store
