#pragma once

#include "store/store.hpp"

namespace bld::cache {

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
