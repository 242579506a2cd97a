#pragma once

#include "os/sysroot.hpp"
#include "store/lease.hpp"
#include "store/root_files.hpp"

namespace bld::store {

// An artifact, and a folder that holds it:
//   tree/   Artifact::files
//   root/   Artifact::root_files
// The folder must be on the root's file system.
struct StagedArtifact {
  Artifact artifact;
  fs::path folder;

  fs::path tree() const { return folder / "tree"; }
  fs::path root_files() const { return folder / "root"; }
};

// Where a file of an installed variant is. A launcher may have taken its name.
fs::path installed_file(const Store& store, const Manifest& manifest, const Artifact& artifact, const FileEntry& file);
using Duplicate = void (*)(const fs::path& from, const fs::path& to);
// Takes an installed variant's artifact back out of its prefix, without the derived files.
StagedArtifact extract_artifact(const Store& store, const Manifest& manifest, const Artifact& artifact,
                                const fs::path& folder, Duplicate duplicate = os::link_or_copy);

// Lays out a prefix as install() will, for the tests of one variant that is still in `tree`. The manifest has that
// variant last, and also first in place of the baseline.
void rehearse_install(Manifest manifest, const fs::path& tree, const fs::path& prefix, const fs::path& launcher);

// Makes a prefix of the artifacts, which it uses up, and puts it in place of any earlier one in a single step.
// The caller holds a lease and the package's lock. `manifest` is returned with the artifacts as its variants.
Manifest install(const Store& store, Manifest manifest, std::vector<StagedArtifact> artifacts, const fs::path& launcher,
                 const Warn& warn, const os::Sysroot& system = {});

// The kernel reads 255 characters of a script's "#!" line. In a longer one, each prefix is replaced with a short link
// to it, which joins the artifact's root files. That suits every interpreter, and keeps its arguments and line numbers.
void shorten_first_lines(StagedArtifact& staged, const Manifest& manifest, const fs::path& root);

}  // namespace bld::store
