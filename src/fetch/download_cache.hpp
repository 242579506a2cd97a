#pragma once

#include "model/recipe.hpp"
#include "os/files.hpp"

namespace bld::fetch {

// SHA-256 by public_url().
using Pins = std::map<std::string, std::string>;

// The form of bld.lock: {"format": 1, "sources": {URL: SHA-256}}. A missing file has no pins.
Pins read_pins(const fs::path& file);

// Merges into settings.lock_file.
void write_lock_file(const Settings& settings, const std::vector<UsedSource>& sources);

// The folder of downloads:
//   files/<SHA-256>/<name>   verified, and put there by one rename
//   pins/<key>.json          the digest that a URL without a declared one had at first, in the form of bld.lock
//   origins/<SHA-256>/<key>  a source that was found to have that digest, and the release that it was for
//   locks/<key>, work/<key>  of a download under way
class DownloadCache {
 public:
  explicit DownloadCache(fs::path folder) : folder_(std::move(folder)) {}

  // Checks the file again, and drops one that has been damaged. Without a name, any file of that digest will do.
  std::optional<fs::path> find(const std::string& digest, const std::string& name) const;
  // Moves the file in.
  fs::path add(const fs::path& file, const std::string& digest) const;

  // A digest belongs to its address: that a file is here says nothing of another address.
  bool has_origin(const std::string& digest, const std::string& url) const;
  // "NAME VERSION" for each source that had this digest.
  Strings releases_with(const std::string& digest) const;
  void add_origin(const std::string& digest, const std::string& url, const std::string& release) const;

  std::optional<std::string> pin_of(const std::string& url) const;
  void pin(const std::string& url, const std::string& digest) const;

  fs::path pin_file(const std::string& url) const;
  fs::path lock_file(const std::string& url) const;
  fs::path work_folder(const std::string& url) const;

 private:
  fs::path folder_;
};

}  // namespace bld::fetch
