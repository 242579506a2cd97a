#pragma once

#include <mutex>

#include "env/toolfiles.hpp"
#include "store/incoming.hpp"

namespace bld::builder {

// A run's own copy of the files that its builds take from the user's folders, so that no later edit reaches them.
// Safe between threads.
class Snapshot {
 public:
  // Both outlive it.
  Snapshot(const Settings& settings, const store::Store& store) : settings_(settings), store_(store) {}

  // Copies what the package's build needs. Throws if a source is not what was hashed any more.
  void take(const Package& package);

  // After take().
  fs::path copy_of(const Source& source) const;
  fs::path specs_of(const Package& package) const;

  // Read at the first call.
  const env::ToolfileTemplates& toolfiles_of(const Package& package);

 private:
  fs::path new_place();

  const Settings& settings_;
  const store::Store& store_;
  mutable std::mutex mutex_;
  std::optional<store::Incoming> folder_;
  std::map<fs::path, fs::path> sources_;
  std::map<fs::path, fs::path> specs_;
  std::map<std::string, env::ToolfileTemplates> toolfiles_;
};

}  // namespace bld::builder
