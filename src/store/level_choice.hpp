#pragma once

// What makes one prefix serve every level. A launcher stands in for each program that differs by level, and a filter
// for each library. The real files keep their names, their neighbours and their depth, so that the choice does not
// show.

#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::store {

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

}  // namespace bld::store
