#pragma once

#include "store/store.hpp"

namespace bld::exports {

struct BundleRequest {
  fs::path out;
  std::string url;      // where `out` will be served, for an install.sh that is piped into sh; may be empty
  Strings targets;      // the names of the packages that were asked for
  std::string example;  // a command to try; may be empty
  fs::path libexec;
  int jobs = 1;
  bool allow_unsandboxed = false;
  std::string release;  // the record of the release that the packages make up, if they do
  fs::path over;        // a deployed root; a dev area links to the packages that it has
};

struct Bundle {
  fs::path script;
  std::uint64_t size = 0;  // of all that an install downloads
  Strings warnings;
};

// Throws if `url` cannot serve a bundle, or if `out` has an install.sh that is not ours.
void check_bundle_place(const fs::path& out, const std::string& url);
// An install.sh that only says why there is nothing to install.
void write_empty_bundle(const fs::path& out, const std::string& reason);

// Writes install.sh and the folder `bundle` into `out`, and leaves its other files alone.
// `packages` are installed, and hold the targets' run-time closure with dependencies first.
Bundle write_bundle(const store::Store& store, const std::vector<Manifest>& packages, const BundleRequest& request);

}  // namespace bld::exports
