#pragma once

#include "os/files.hpp"

// Builds know the root as <root>/<padding>, an alias of fixed length. A path in a binary then works as it is,
// through a link, and leaves room for a longer root when the package moves.
namespace bld::relocate {

// Throws if builds cannot work below this root: it is too long, or has characters that makefiles trip over.
void check_root_for_builds(const fs::path& root, int alias_length);

// It does not repeat itself, so a piece of it in a binary can be recognised. `salt` gives another of the same length.
std::string make_padding(const fs::path& root, int alias_length, const std::string& salt = {});

// What stands for the alias in binaries that have moved to `root`: the root, and slashes up to the same length.
inline std::string moved_alias(std::string root, int alias_length) {
  root.resize(static_cast<size_t>(alias_length), '/');
  return root;
}

// Makes <root>/<padding> a link to the root, in place of whatever is there.
void link_padding(const fs::path& root, const std::string& padding);

}  // namespace bld::relocate
