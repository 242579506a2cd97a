#pragma once

#include "cache/reader.hpp"
#include "engine/assemble.hpp"
#include "engine/decision.hpp"
#include "model/event.hpp"
#include "store/incoming.hpp"

namespace bld::engine {

// Turns builds into downloads where a cache has the variant. A level is downloaded only beside a baseline that is
// installed or downloaded, so the downloads of a package can be installed before its other levels are built.
class Downloads {
 public:
  struct Options {
    bool rebuild = false;  // the plan's targets are not looked up
    bool force_relocation = false;
  };

  // Warnings go to `events`. All the arguments outlive it.
  Downloads(const Settings& settings, const Plan& plan, const store::Store& store, Witness& witness,
            EventStream& events, Options options);

  // Reads the manifests of what is needed, and no archive. Updates the actions, and what is needed.
  void look_up(Decisions& decisions);
  // The same, and unpacks the archives. A bad one becomes a build, which may need further packages: only after this
  // is it known what the run must build.
  void fetch(Decisions& decisions);
  // For a decision that was made again.
  void apply(const Package& package, Decision& decision) const;

  // The manifest that goes with the package's downloaded baseline, or null.
  const Manifest* baseline(const Package& package, const Decision& decision) const;
  // The package's downloads, which the decision then counts as reused.
  std::vector<Arrival> take(const Package& package, Decision& decision);

  cache::Reader& reader() { return reader_; }

 private:
  struct Wanted {
    cache::Search search;
    std::string reason;  // for a build
    std::optional<store::StagedArtifact> artifact;
  };

  bool may_ask(const Package& package, const Decision& decision) const;
  void ask(const Package& package, const Decision& decision);
  void accept(const Package& package, const store::Entry& entry) const;
  void review(Decisions& decisions);

  const Settings& settings_;
  const Plan& plan_;
  const store::Store& store_;
  Witness& witness_;
  EventStream& events_;
  Options options_;
  cache::Reader reader_;
  std::map<std::string, std::vector<Wanted>> wanted_;  // by package, as its variants
  std::set<std::string> asked_;
  std::optional<store::Incoming> incoming_;
};

}  // namespace bld::engine
