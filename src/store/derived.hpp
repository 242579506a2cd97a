#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"
#include "store/store.hpp"

namespace bld::store {

// What makes one prefix serve every level. A launcher stands in for each program that differs by level, and a filter
// for each library. The real files keep their names, their neighbours and their depth, so that the choice does not
// show.

// For a prefix that holds the manifest's variants. Lists the stand-ins in the manifest, and returns what it wrote. With
// `for_all`, a file gets its stand-in even if it is the same at every level.
std::vector<FileEntry> add_level_choice(Manifest& manifest, const fs::path& prefix, const fs::path& launcher,
                                        bool for_all = false);

// Where the baseline's real file is, once a stand-in has taken its name. Both are relative to the prefix. It lies
// as deep as the name itself, since RUNPATHs lead out of the prefix from $ORIGIN.
fs::path mirrored(const fs::path& path);
// The same in a prefix that release 0.1.0 may have installed.
fs::path baseline_file(const fs::path& prefix, const fs::path& path);

// Release 0.1.0 made these links and did not list them. Each is relative to the prefix, with its target.
std::map<fs::path, fs::path> unlisted_links(const Manifest& manifest, const fs::path& prefix);

// Adds what is in no artifact to a prefix that holds the manifest's variants: the choice of a level, the profile
// scripts, the toolfiles and the module files. Returns the files that it wrote.
std::vector<FileEntry> add_derived_files(const Store& store, Manifest& manifest, const fs::path& prefix,
                                         const fs::path& launcher, const os::Sysroot& system);

// The text of an installed manifest. Its field `derived` lists those files as they were installed: another release may
// write them differently, so `bld verify` cannot simply derive them again.
std::string manifest_with_record(const Manifest& manifest, const std::vector<FileEntry>& derived);

// What those files of the prefix should be.
std::vector<FileEntry> expected_derived_files(const fs::path& prefix);

}  // namespace bld::store
