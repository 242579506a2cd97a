#pragma once

#include <map>

#include "os/files.hpp"

// What the files of a tree must not keep of the way in which they were built.
namespace bld::finish {

// Puts the real paths in place of those of bld's stand-ins, such as a compiler that a wrapper script has recorded.
// All of the latter lie below `work`.
void name_real_programs(const fs::path& tree, const std::string& work, const std::map<std::string, std::string>& real);

// Lets all read each file that is private only because it was so in an archive that the build unpacked in `folder`.
void open_unpacked_files(const fs::path& tree, const fs::path& folder, fs::file_time_type build_start);

}  // namespace bld::finish
