#pragma once

#include "store/store.hpp"

namespace bld::cache {

struct PushRequest {
  fs::path key;
  bool allow_unsandboxed = false;
  bool replace = false;  // even an entry that is whole and signed with this key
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
