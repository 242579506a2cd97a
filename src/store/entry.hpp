#pragma once

#include "model/manifest.hpp"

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

}  // namespace bld::store
