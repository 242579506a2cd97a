#pragma once

#include "cache/reader.hpp"
#include "model/event.hpp"
#include "store/lease.hpp"

namespace bld::reuse {

// What the binary caches offer. It asks for each variant once, and keeps the answer and the download for the run.
// Threads may use it side by side for different keys.
class Offers {
 public:
  using Accept = std::function<void(const store::Entry&)>;

  // Warnings go to `events`. All the arguments outlive it.
  Offers(const Settings& settings, const store::Store& store, EventStream& events);

  bool has_caches() const { return reader_.has_caches(); }
  // The search for that key, taken on to the first entry for which `accept` does not throw. It sees an earlier hit
  // again, since more may be known by now.
  const cache::Search& find(const cache::Search& wanted, const Accept& accept);
  // Of a key that has a hit.
  const store::Entry& entry(const std::string& key) { return offer(key).search.hit.value(); }
  std::string place(const std::string& key) { return "the cache " + reader_.name(offer(key).search); }
  // Unpacks the hit for this root, unless that is done. After a failure there is nothing, and the search has no hit.
  const std::optional<store::StagedArtifact>& fetch(const std::string& key);

 private:
  struct Offer {
    cache::Search search;
    std::optional<store::StagedArtifact> artifact;
  };

  Offer& offer(const std::string& key);

  const store::Store& store_;
  EventStream& events_;
  cache::Reader reader_;
  std::mutex mutex_;
  std::map<std::string, Offer> offers_;
  std::optional<store::Incoming> incoming_;
};

}  // namespace bld::reuse
