#pragma once

#include "os/files.hpp"

namespace bld::app {

// Where this bld's own files are: in its build folder and checkout, or where `cmake --install` put them.
struct Installation {
  fs::path libexec;
  fs::path config;  // the build.yaml of the starter specs

  static Installation find();
};

}  // namespace bld::app
