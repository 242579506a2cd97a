#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"
#include "store/store.hpp"

namespace bld::store {

// Adds what is in no artifact to a prefix that holds the manifest's variants: the hwcaps links, the launchers,
// the profile scripts, the toolfiles and the module files. Lists the launchers in the manifest, and returns the files
// that it wrote.
std::vector<FileEntry> add_derived_files(const Store& store, Manifest& manifest, const fs::path& prefix,
                                         const fs::path& launcher, const os::Sysroot& system);

FileEntry derived_entry(const fs::path& path, std::string_view bytes, unsigned mode = 0644);
// Each link, relative to the prefix, with its target.
std::map<fs::path, fs::path> hwcaps_links(const Manifest& manifest);
// The text of the launcher's list.
std::string level_list(const Manifest& manifest);

// Where the baseline's real program is, once a launcher has taken its name.
fs::path baseline_program(const fs::path& program);

}  // namespace bld::store
