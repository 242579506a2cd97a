#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"

// Moves an artifact to another root. Text files get the new root. In binaries, the alias becomes the new root and as
// many slashes as keep its length. Links need no edit: those into the root are relative from the build on.
namespace bld::relocate {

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
