#pragma once

#include "fetch/http.hpp"
#include "store/entry.hpp"

namespace bld::cache {

// One cache: a folder, a web server or an S3 bucket. It alone holds the credentials. Safe between threads.
class Location {
 public:
  // An item of Settings::caches. Throws a usage error for a bad one.
  explicit Location(const std::string& text);

  // For a user: without credentials.
  const std::string& name() const { return name_; }
  bool is_folder() const { return !folder_.empty(); }
  // A folder appears with the first push.
  bool may_exist() const { return ::access(folder_.c_str(), F_OK) == 0 || errno != ENOENT; }

  fetch::Transfer get(const std::string& path, const fs::path& file, std::uint64_t max_bytes) const;
  // A reader sees the old file or the new. Throws.
  void put(const std::string& path, const fs::path& file) const;

 private:
  void use_s3(const std::string& text);
  std::string url(const std::string& path) const;
  fetch::TransferOptions options(const std::string& body_sha256) const;

  std::string name_;
  fs::path folder_;
  std::string base_;
  std::string query_;
  fetch::TransferOptions options_;
};

// Below a cache.
std::string manifest_path(const std::string& package, const std::string& key);
// A second name of the latest manifest with that Lineage::key().
std::string lineage_path(const std::string& package, const std::string& key);
// A signed store::BundleIndex.
std::string release_path(const std::string& name);
std::string archive_path(const store::Entry& entry);

constexpr std::uint64_t kLargestManifest = std::uint64_t{1} << 29U;

}  // namespace bld::cache
