#pragma once

#include "model/manifest.hpp"
#include "store/install.hpp"
#include "store/store.hpp"

namespace bld::store {

// A library that an artifact takes from the host.
struct HostNeed {
  std::string library;
  Strings versions;  // of its symbols
  Strings folders;   // outside the root, in which the artifact looks for it first
};

// One variant on its travels, in a cache or a bundle: all that describes its archive.
struct Entry {
  Manifest manifest;  // with this variant alone
  std::string sha256;
  std::uint64_t size = 0;
  std::vector<HostNeed> needs;

  const Artifact& artifact() const { return manifest.variants.front(); }
  // With the digest, so that a new archive never replaces one that an entry still names.
  std::string archive_name() const { return manifest.name + "-" + artifact().level + "-" + sha256 + ".tar.zst"; }
};

std::string write_entry(const Entry& entry);
// Refuses an entry with a path that would lead out of the root.
Entry read_entry(std::string_view text, const std::string& origin);

// What a dev area is made from.
struct BundleIndex {
  Strings targets;
  std::string example;  // a command to try; may be empty
  std::string launcher_sha256;
  std::vector<Entry> entries;  // dependencies first, and each package's baseline before its other levels
  std::string release;         // the record of the release that they make up, if they do
  // A deployed root, and the packages that the area takes from there, with the states of their files.
  std::string over;
  std::map<std::string, Macros> deployed;
};

// The files of a bundle's folder, beside the archives.
constexpr const char* kBundleIndex = "index.json";
constexpr const char* kBundleLauncher = "launcher";

std::string write_bundle_index(const BundleIndex& index);
BundleIndex read_bundle_index(std::string_view text, const std::string& origin);

// What an installed variant's programs and libraries need from neither it nor its dependencies.
// `packages` holds at least those.
std::vector<HostNeed> host_needs(const Store& store, const Manifest& manifest, const Artifact& artifact,
                                 const std::vector<Manifest>& packages);

// Says that this host lacks the library or one of its symbol versions, or nothing.
std::string host_problem(const HostNeed& need, const Manifest& manifest);

// Throws if this host lacks one of the entry's libraries or symbol versions.
void check_host(const Entry& entry);

// An artifact as a zstd tar archive, with tree/ and root/ in the manifest's order. The manifest alone says what is
// unpacked, and how; the archive only gives the bytes.

// Packs an installed variant into `file`, and describes it. Refuses a file that differs from the manifest.
// `packages` holds at least its dependencies.
Entry pack_artifact(const Store& store, const Manifest& manifest, const Artifact& artifact,
                    const std::vector<Manifest>& packages, const fs::path& file);

// Throws if the file is not the archive that the entry names.
void check_archive(const Entry& entry, const fs::path& file);

// Checks the archive and each file in it, unpacks it into the new `folder`, and relocates it for `root`.
StagedArtifact unpack_artifact(const Entry& entry, const fs::path& file, const fs::path& folder, const fs::path& root);

}  // namespace bld::store
