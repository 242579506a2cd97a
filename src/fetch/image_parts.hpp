#pragma once

#include "base/machine.hpp"
#include "os/files.hpp"

namespace bld::fetch {

// The files of a system, in a folder.

// Changes whenever something in it does. It may also be a single file.
std::string stamp_of_system(const fs::path& path);
// Without what the user cannot read, and without devices.
void copy_system(const fs::path& from, const fs::path& to);
// Empties the folders of a running system's state, and makes every link stay inside.
void settle_system(const fs::path& folder);
// Throws unless bld's scripts can run in it.
void require_usable_system(const fs::path& folder);

// Container registries, through skopeo. A reference is docker://NAME[:TAG|@DIGEST], and a digest is bare hex.

// The one that the reference spells out, or nothing.
std::string digest_in(const std::string& reference);
std::string ask_registry_for_digest(const std::string& reference);
// Makes an OCI layout. `machine` chooses where the digest is that of a list of images.
void pull_image(const std::string& reference, const std::string& digest, const Machine& machine,
                const fs::path& layout);

}  // namespace bld::fetch
