#pragma once

#include <set>

#include "app/project.hpp"

namespace bld::app {

// Runs ## RESULTS of an installed package, in the sandbox.
class ResultRunner {
 public:
  struct Run {
    std::optional<std::string> output;
    std::string problem;  // why there is none
    bool failed = false;  // and not merely impossible here
    bool emulated = false;
  };

  ResultRunner(Project& project, const Manifest& manifest);

  // Its run-time closure, with itself last.
  const std::vector<Manifest>& packages() const { return packages_; }
  // The package's baseline, then each higher level that one of those has.
  Strings levels() const;

  // The packages in `held_back` stay at their baseline.
  Run run(const std::string& level, const std::set<std::string>& held_back = {}) const;

 private:
  Project& project_;
  std::vector<Manifest> packages_;
  sandbox::Box box_;
};

}  // namespace bld::app
