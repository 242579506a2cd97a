#pragma once

#include "app/project.hpp"

namespace bld::app {

struct Checkup {
  std::string name;
  std::string status;  // "ok", "absent" (bld works without it) or "problem"
  std::string detail;
};

// Whether this machine can build with this project's settings.
std::vector<Checkup> examine(Project& project);

}  // namespace bld::app
