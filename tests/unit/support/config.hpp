#pragma once

#include "config/config.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::config {

using testing::HasSubstr;

// A temporary folder as the current one and as the home, with the process's environment restored afterwards.
class Workplace {
 public:
  Workplace() {
    for (const char* name : {"XDG_DATA_HOME", "XDG_CACHE_HOME", "CUDA_HOME", "CUDA_PATH"}) ::unsetenv(name);
    ::setenv("HOME", path("home").c_str(), 1);
    fs::current_path(temp_.path());
  }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace() {
    ::clearenv();
    for (const auto& [name, value] : environment_) ::setenv(name.c_str(), value.c_str(), 1);
    std::error_code ignored;
    fs::current_path(previous_, ignored);
  }

  std::string path(const std::string& name) const { return fs::canonical(temp_.path()) / name; }

  Config load(const std::string& yaml, const Options& options = {}) const {
    os::write_file(path("build.yaml"), yaml);
    return load_settings(options);
  }

 private:
  os::Environment environment_ = os::current_environment();
  fs::path previous_ = fs::current_path();
  os::TempDir temp_;
};

}  // namespace bld::config
