#pragma once

#include "store/entry.hpp"
#include "store/install.hpp"

// An artifact as a zstd tar archive, with tree/ and root/ in the manifest's order. The manifest alone says what is
// unpacked, and how; the archive only gives the bytes.
namespace bld::store {

// Packs an installed variant into `file`, and describes it. Refuses a file that differs from the manifest.
// `packages` holds at least its dependencies.
Entry pack_artifact(const Store& store, const Manifest& manifest, const Artifact& artifact,
                    const std::vector<Manifest>& packages, const fs::path& file);

// Throws if the file is not the archive that the entry names.
void check_archive(const Entry& entry, const fs::path& file);

// Checks the archive and each file in it, unpacks it into the new `folder`, and relocates it for `root`.
StagedArtifact unpack_artifact(const Entry& entry, const fs::path& file, const fs::path& folder, const fs::path& root);

}  // namespace bld::store
