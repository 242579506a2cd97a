#pragma once

#include "os/process.hpp"

namespace bld::fetch {

// Runs git on a repository of ours in `folder`. It asks nothing on the terminal, and runs no hook.
struct Git {
  // Each of `settings` is NAME=VALUE.
  Git(const fs::path& folder, const Strings& settings);

  os::Result run(const Strings& arguments, double timeout = 0) const;
  // Returns what git prints, or throws with its message.
  std::string must(const Strings& arguments, double timeout = 0) const;

  Strings argv{"git", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"};
  os::Environment env = os::current_environment();
  fs::path cwd;
  double usual_timeout = 0;
};

}  // namespace bld::fetch
