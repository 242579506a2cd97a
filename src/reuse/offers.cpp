#include "reuse/offers.hpp"

#include "os/stopwatch.hpp"

namespace bld::reuse {

Offers::Offers(const Settings& settings, const store::Store& store, EventStream& events)
    : store_(store),
      events_(events),
      reader_(settings, [&events](const std::string& package, const std::string& level, const std::string& text) {
        events.emit(event::Note{package, level, true, text});
      }) {}

Offers::Offer& Offers::offer(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return offers_[key];
}

const cache::Search& Offers::find(const cache::Search& wanted, const Accept& accept) {
  auto& [search, artifact] = offer(wanted.key);
  if (search.key.empty()) search = wanted;
  try {
    if (search.hit) accept(*search.hit);
  } catch (const Error& error) {
    reader_.refuse(search, error);
    artifact.reset();
  }
  reader_.find(search, accept);
  return search;
}

const std::optional<store::StagedArtifact>& Offers::fetch(const std::string& key) {
  auto& [search, artifact] = offer(key);
  if (artifact) return artifact;
  if (const std::lock_guard lock(mutex_); !incoming_) incoming_.emplace(store_);
  const int id = events_.emit(event::PhaseStarted{search.package, search.level, "download"});
  const os::Stopwatch clock;
  artifact = reader_.download(search, incoming_.value() / (key + "-" + std::to_string(search.asked)), store_.root());
  events_.emit(event::PhaseFinished{artifact.has_value(), clock.seconds()}, id);
  return artifact;
}

}  // namespace bld::reuse
