#pragma once

#include "os/files.hpp"

namespace bld::fetch {

// Container registries, through skopeo. A reference is docker://NAME[:TAG|@DIGEST], and a digest is bare hex.

// The one that the reference spells out, or nothing.
std::string digest_in(const std::string& reference);
std::string ask_registry_for_digest(const std::string& reference);
// Makes an OCI layout.
void pull_image(const std::string& reference, const std::string& digest, const fs::path& layout);

}  // namespace bld::fetch
