#pragma once

#include "os/files.hpp"

// Takes the user's umask and the clock out of what a build is given, and out of what it made.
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

}  // namespace bld::finish
