#pragma once

#include <mutex>
#include <set>

#include "cache/location.hpp"
#include "store/install.hpp"

namespace bld::cache {

// The search for one variant, through the caches in their order.
struct Search {
  std::string package;
  std::string level;
  std::string key;
  bool by_lineage = false;          // `key` is a Lineage::key(), and a refusal is no cause for a warning
  size_t asked = 0;                 // how many caches
  std::optional<store::Entry> hit;  // from the last of those
  std::string refusal;              // why the latest entry was not taken
};

// Reads the configured caches. A bad entry or a broken cache is a warning and a miss. Safe between threads.
class Reader {
 public:
  // Gets the package, the level and the text.
  using Warn = std::function<void(const std::string&, const std::string&, const std::string&)>;

  // Throws a usage error for a bad cache or key. With `offline`, only folders are read.
  Reader(const Settings& settings, Warn warn);

  bool has_caches() const { return !caches_.empty(); }
  // Goes on to the next entry that a trusted key has signed and that this host can run. `accept` throws to refuse one.
  void find(Search& search, const std::function<void(const store::Entry&)>& accept);
  // Downloads the hit, and unpacks it into `folder` for `root`. If that fails, the search has no hit any more.
  std::optional<store::StagedArtifact> download(Search& search, const fs::path& folder, const fs::path& root);
  // From the first cache that has that release, signed by a trusted key. Otherwise it throws.
  std::pair<const Location*, store::BundleIndex> find_release(const std::string& name) const;
  // Drops the hit, with a warning.
  void refuse(Search& search, const Error& error);
  // Of the cache that was asked last.
  const std::string& name(const Search& search) const { return caches_[search.asked - 1].name(); }

 private:
  std::optional<std::string> get_manifest(const Location& cache, const Search& search);

  std::vector<Location> caches_;
  Strings trusted_;
  Warn warn_;
  std::mutex mutex_;
  std::set<const Location*> down_;
  std::set<std::string> told_;
};

}  // namespace bld::cache
