#pragma once

#include <mutex>

#include "fetch/fetcher.hpp"
#include "model/manifest.hpp"
#include "plan/spec_view.hpp"
#include "platform/platform.hpp"
#include "store/store.hpp"

namespace bld::reuse {

struct ChangedRead {
  std::string key;
  std::string before;
  std::string now;
};

// Holds what builds were seen to read against how things are now. It is the one judge of that, for an installed, a
// cached, an earlier and a shelved build alike. It looks at each file once, so all the decisions of a run rest on one
// state. Safe between threads.
class Witness {
 public:
  // All the arguments outlive it.
  Witness(const Settings& settings, const Plan& plan, platform::Platform& platform);
  platform::Platform& platform() const { return platform_; }

  // Tells it which variants a package has, or will have. `is_whole` says that no more will come. What it was not told
  // of a dependency cannot speak against a dependent.
  void learn(const std::string& package, const std::vector<const Artifact*>& variants, bool is_whole);
  void learn(const Manifest& installed);

  enum class Scope { kOwnReads, kAllReads };
  // Over all the variants, each key once.
  std::vector<ChangedRead> changes(const Manifest& built, const Package& package, Scope scope = Scope::kAllReads);
  // Why a build is not what a new one would be, although it was told the same, or nothing.
  std::string objection(const Manifest& built, const Package& package, Scope scope = Scope::kAllReads);
  // Why one of those earlier names would lead to other files in that root than its successor has, or nothing.
  // `own` is Manifest::files_states() of the package that has the names.
  std::string objection(const EarlierNames& names, const store::Store& store, const Package& package,
                        const Macros& own);
  // Of a source that declares no digest: its pin, or else that of the local file. Nothing if only a download can tell.
  std::optional<std::string> digest_of(const Source& source) const;

 private:
  struct Known {
    Macros states;  // by level
    std::map<std::string, Observed> observed;
    bool is_whole = false;
  };

  std::string state_now(const std::string& key, const std::string& recorded);
  std::string look(const std::string& key, const std::string& recorded);
  std::string gap_in_record(const Artifact& artifact, const Package& package);

  const Settings& settings_;
  const Plan& plan_;
  platform::Platform& platform_;
  trace::HostFiles host_;
  fetch::Fetcher fetcher_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::string> states_;
  std::map<fs::path, plan::SpecView> views_;  // by a package's own spec folder
  std::map<std::string, Known> known_;
  std::map<std::string, Macros> behind_;  // store::files_behind(), by the stamp of the manifest
};

}  // namespace bld::reuse
