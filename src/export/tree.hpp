#pragma once

#include "os/sysroot.hpp"
#include "store/store.hpp"

namespace bld::exports {

// Exports that hold a whole root, ready for one path. The same packages give the same bytes.

struct TreeRequest {
  fs::path out;
  fs::path at;  // where the root will lie
  bool allow_unsandboxed = false;
  bool force_relocation = false;
  Strings targets;  // the hashes of the packages that were asked for
  fs::path libexec;
  os::Sysroot system;   // that they were built on
  std::string release;  // the record of the release that they make up, if they do
  fs::path over;        // the root that lies at `at` already; the archive holds only what changes there
};

struct Published {
  std::uint64_t size = 0;
  std::string digest;  // "sha256:..."
};

// `packages` are installed, and hold the targets' closure with dependencies first.

// Installs them in `folder`, for request.at. Returns all that the root needs of it, sorted.
Strings stage_root(const store::Store& store, const std::vector<Manifest>& packages, const TreeRequest& request,
                   const fs::path& folder);

// For `cvmfs_server ingest`: names are relative to the root, each prefix is a nested catalog, and there is no hard
// link.
Published write_tar(const store::Store& store, const std::vector<Manifest>& packages, const TreeRequest& request);

// An OCI layout, with the tag "latest". Its environment is that of `loaded`.
Published write_oci(const store::Store& store, const std::vector<Manifest>& packages,
                    const std::vector<Manifest>& loaded, const TreeRequest& request);

}  // namespace bld::exports
