#pragma once

#include <functional>
#include <memory>

#include "model/recipe.hpp"

namespace bld::fetch {

struct Fetched {
  fs::path file;  // in the download cache; empty for a missing optional source
  // Its digest is the declared or pinned one: that of the file, or of the file's content without compression.
  UsedSource used;
  bool alternate = false;  // and no mere copy of the declared archive
};

// How long a host may take while there is another place to ask. One that took longer is asked again, with more
// patience, only if all the others fail.
struct Impatience {
  double connect_seconds = 4;
  double silence_seconds = 8;
};

// Where to ask for `url`, in order: its mirrors, then the URL itself. `name` is its name in a mirror folder;
// if empty, folders are left out.
Strings places_for(const std::vector<Mirror>& mirrors, const std::string& url, const std::string& name);

class Fetcher {
 public:
  // `settings` outlives it. `say` gets progress and warnings, from whichever thread fetches.
  Fetcher(const Settings& settings, std::function<void(const std::string&)> say, Impatience impatience = {});
  ~Fetcher();

  // Remote sources only. Safe between threads and processes. Throws with every URL tried and why it failed.
  Fetched fetch(const Source& source);
  // For a source that declares no digest: that of bld.lock, or else of the first download. Needs no network.
  std::optional<std::string> pinned_digest(const Source& source) const;

 private:
  struct Shared;
  class Job;

  std::unique_ptr<Shared> shared_;
};

}  // namespace bld::fetch
