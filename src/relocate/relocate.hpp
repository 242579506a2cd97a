#pragma once

// Moves an artifact to another root. Text files get the new root. In binaries, the alias becomes the new root and as
// many slashes as keep its length. Links need no edit: those into the root are relative from the build on.

#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::relocate {

// Builds know the root as <root>/<padding>, an alias of fixed length. A path in a binary then works as it is,
// through a link, and leaves room for a longer root when the package moves.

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

// The files of an artifact that the audit says a move cannot mend.
Strings unmovable_files(const Artifact& artifact);

// Throws unless `artifact`, a variant of `origin`, can move to `root`. `insist` accepts unmovable files.
void check_move(const Manifest& origin, const Artifact& artifact, const fs::path& root, bool insist);

// Edits the files, and brings the artifact's digests and padding up to date.
void move(Artifact& artifact, const fs::path& tree, const fs::path& root_files, const Manifest& origin,
          const fs::path& root);

// Gives text files the plain root in place of `alias`, another name of it, and makes links into the root relative.
// `final_tree` is where the tree will be installed.
void rename_root(const fs::path& tree, const fs::path& final_tree, const std::string& alias, const fs::path& root);

}  // namespace bld::relocate
