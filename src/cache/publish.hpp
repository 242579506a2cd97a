#pragma once

// What a push and a bundle have in common.

#include <functional>

#include "store/entry.hpp"
#include "store/store.hpp"

namespace bld::cache {

// Calls `work` for each variant of the packages, in `jobs` threads, with its number in their order.
void for_each_variant(const std::vector<Manifest>& packages, int jobs,
                      const std::function<void(size_t, const Manifest&, const Artifact&)>& work);
size_t count_variants(const std::vector<Manifest>& packages);

// Throws for a package that holds a secret, or that was built without the sandbox. `verb` is "pushed" or the like.
void require_fit_to_share(const std::vector<Manifest>& packages, bool allow_unsandboxed, const std::string& verb);

void require_no_secret(const store::Store& store, const Manifest& manifest, const Artifact& artifact);
void hide_credentials(Manifest& manifest);
// store::pack_artifact, with passwords and tokens taken out of the manifest.
store::Entry pack_for_others(const store::Store& store, const Manifest& manifest, const Artifact& artifact,
                             const std::vector<Manifest>& packages, const fs::path& file);

struct PushRequest {
  fs::path key;
  bool allow_unsandboxed = false;
  bool replace = false;  // even an entry that is whole and signed with this key
  Strings left_out;      // these packages only tell which libraries their dependents do not need from the host
  std::string release_name;
  std::string release;  // the record of the release that the packages make up, if they do
};

struct Pushed {
  std::string package;
  std::string level;
  std::string key;
  std::uint64_t size = 0;  // of the archive
  bool uploaded = false;   // otherwise it was there
};

struct PushResult {
  std::string cache;  // without credentials
  std::vector<Pushed> variants;
};

// Uploads every variant of the installed `packages` to the first cache. They include their run-time dependencies.
PushResult push(const Settings& settings, const store::Store& store, const std::vector<Manifest>& packages,
                const PushRequest& request);

}  // namespace bld::cache
