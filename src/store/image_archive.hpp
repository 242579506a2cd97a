#pragma once

#include "store/entry.hpp"
#include "store/install.hpp"

// An image as a zstd tar archive, with tree/ and root/ in the manifest's order. The manifest alone says what is
// unpacked, and how; the archive only gives the bytes.
namespace bld::store {

// Packs an installed variant into `file`, and describes it. Refuses a file that differs from the manifest.
// `packages` holds at least its dependencies.
Entry pack_image(const Store& store, const Manifest& manifest, const Image& image,
                 const std::vector<Manifest>& packages, const fs::path& file);

// Throws if the file is not the archive that the entry names.
void check_archive(const Entry& entry, const fs::path& file);

// Checks the archive and each file in it, unpacks it into the new `folder`, and relocates it for `root`.
StagedImage unpack_image(const Entry& entry, const fs::path& file, const fs::path& folder, const fs::path& root);

}  // namespace bld::store
