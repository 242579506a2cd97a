#pragma once

#include "app/project.hpp"

namespace bld::app {

struct CheckResult {
  std::string result;  // "passed", "failed" or "not run"
  std::string cpu;
  std::string message;  // why it failed or was not run
};

// Runs %check of an installed variant, on the oldest CPU of its level and in an empty build folder.
CheckResult check_installed(Project& project, const Plan& plan, const Manifest& manifest, const Artifact& artifact);

}  // namespace bld::app
