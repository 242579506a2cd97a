#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"
#include "store/store.hpp"

namespace bld::store {

// Adds what is in no artifact to a prefix that holds the manifest's variants: the choice of a level, the profile
// scripts, the toolfiles and the module files. Returns the files that it wrote.
std::vector<FileEntry> add_derived_files(const Store& store, Manifest& manifest, const fs::path& prefix,
                                         const fs::path& launcher, const os::Sysroot& system);

FileEntry derived_entry(const fs::path& path, std::string_view bytes, unsigned mode = 0644);
FileEntry write_derived(const fs::path& prefix, const fs::path& path, std::string_view bytes, unsigned mode = 0644);

// The text of an installed manifest. Its field `derived` lists those files as they were installed: another release may
// write them differently, so `bld verify` cannot simply derive them again.
std::string manifest_with_record(const Manifest& manifest, const std::vector<FileEntry>& derived);

// What those files of the prefix should be.
std::vector<FileEntry> expected_derived_files(const fs::path& prefix);

}  // namespace bld::store
