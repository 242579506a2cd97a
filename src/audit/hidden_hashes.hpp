#pragma once

// Whether a tree becomes that of another build once each hash in it is replaced.

#include "base/stamps.hpp"
#include "model/manifest.hpp"

namespace bld::audit {

struct StampedTree {
  fs::path folder;
  const std::vector<FileEntry>& files;
  const Stamps& labels;  // for the package's hash and those of its dependencies
};

// The same for two trees that differ only in those hashes, and in the names of the root. The longest name is first.
std::string masked_digest(const StampedTree& tree, const Strings& root_names);

bool holds_a_hash(const StampedTree& tree);

// What a build has started from. Nothing in it can have been made from a hash.
struct Given {
  std::vector<fs::path> paths;  // of files and folders
  std::string text;
};

// Where a hash may lie cut, encoded, packed or digested, or nothing. In doubt, it names a place.
std::string hiding_place(const StampedTree& tree, const std::string& own_hash, const Given& given);

}  // namespace bld::audit
