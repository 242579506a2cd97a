#pragma once

#include "store/store.hpp"

// The manifest's field `derived`: the profile scripts, toolfiles, module files and launcher as they were installed.
// Another release may write them differently, so `bld verify` cannot simply derive them again.
namespace bld::store {

// The text of an installed manifest.
std::string manifest_with_record(const Manifest& manifest, const std::vector<FileEntry>& derived);

// What those files of the prefix should be.
std::vector<FileEntry> expected_derived_files(const fs::path& prefix);

}  // namespace bld::store
