#pragma once

// Takes the user's umask and the clock out of what a build is given, and out of what it made.

#include <map>

#include "model/audit.hpp"
#include "model/recipe.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"

namespace bld::finish {

// SOURCE_DATE_EPOCH: 1980, the earliest time that a zip file can hold.
constexpr std::uint32_t kSourceDate = 315532800;

enum class Settle {
  kFolders,  // an unpacked archive: it fixes its files, and need not list its folders
  kModes,    // a developer's tree, where make goes by the times
  kAll,      // files of which the hash covers only the content and the executable bit
};

// Gives folders, and as far as asked files, the modes 755 or 644 and the time kSourceDate.
void settle_sources(const fs::path& path, Settle what);

// Resets the times inside the ar, gzip and zip archives of `tree`, and ar's owners. An archive that is a copy of a
// file below one of `source_folders` stays as it is, and so does a damaged one.
void settle_archives(const fs::path& tree, const std::vector<fs::path>& source_folders);

// What the files of a tree must not keep of the way in which they were built.

// Puts the real paths in place of those of bld's stand-ins, such as a compiler that a wrapper script has recorded.
// All of the latter lie below `work`.
void name_real_programs(const fs::path& tree, const std::string& work, const std::map<std::string, std::string>& real);

// Lets all read each file that is private only because it was so in an archive that the build unpacked in `folder`.
void open_unpacked_files(const fs::path& tree, const fs::path& folder, fs::file_time_type build_start);

// Keeps, strips or splits the debug sections of every file in the tree. Symbol tables stay, so that backtraces
// and the audit can name functions. Call it before RUNPATHs are set: objcopy mishandles what patchelf rearranged.
DebugSizes apply_debug_policy(const fs::path& tree, DebugInfo policy, const os::Sysroot& system = {});

// A .pyc holds a digest of its source, and an installed wheel's RECORD one of each file. This clears those that are
// wrong, and those of a file that names the root, which a move would make wrong.
// A RECORD may leave a digest out. Such a .pyc goes whole: Python would overwrite it, and so change an installed file.
// A .pyc that goes by its source's time gets the digest instead, since the time does not survive the install.
void clear_python_digests(const fs::path& tree, const fs::path& root);

// Python reads no .pth file in a folder of PYTHONPATH. So each of those `folders` that has one gets a sitecustomize.py,
// which Python imports at its start. Returns whether it wrote any.
bool add_pth_readers(const fs::path& tree, const Strings& folders);

using FilesBySize = std::multimap<std::uintmax_t, fs::path>;
FilesBySize files_by_size(const std::vector<fs::path>& folders);

}  // namespace bld::finish
