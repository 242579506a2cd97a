#pragma once

#include <mutex>
#include <set>

#include "fetch/fetcher.hpp"
#include "model/manifest.hpp"
#include "plan/spec_view.hpp"
#include "platform/platform.hpp"

namespace bld::engine {

struct ChangedRead {
  std::string key;
  std::string before;
  std::string now;
};

// Holds what builds were seen to read against how things are now. It looks at each thing once, so all the decisions of
// a run rest on one state. Safe between threads.
class Witness {
 public:
  // All the arguments outlive it.
  Witness(const Settings& settings, const Plan& plan, platform::Platform& platform);
  platform::Platform& platform() const { return platform_; }

  // Over all the variants, each key once.
  std::vector<ChangedRead> changes(const Manifest& built, const Package& package);
  // Why a build that has the package's hash is not what a new one would be, or nothing. Ask about dependencies first.
  std::string objection(const Manifest& built, const Package& package);
  // Of a source that declares no digest: its pin, or else that of the local file. Nothing if only a download can tell.
  std::optional<std::string> digest_of(const Source& source) const;

 private:
  const std::string& state_now(const std::string& key, const std::string& recorded);
  std::string look(const std::string& key, const std::string& recorded);

  const Settings& settings_;
  const Plan& plan_;
  platform::Platform& platform_;
  platform::HostFiles host_;
  fetch::Fetcher fetcher_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::string> states_;
  std::map<fs::path, plan::SpecView> views_;  // by a package's own spec folder
  // Packages that an artifact without reads may have been built against in another state.
  std::set<std::string> moved_on_;
};

// The package's downloads that declare no digest, by their keys in Reads.
std::map<std::string, const Source*> loose_sources(const Package& package);
// What the artifact got for those.
Reads source_reads(const Package& package, const Artifact& artifact);

}  // namespace bld::engine
