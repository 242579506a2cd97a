#pragma once

#include "env/steps.hpp"

namespace bld::env {

// Who takes the steps.
struct Audience {
  enum class Use { kProfile, kSession, kBuild, kModule };

  Use use;
  std::optional<Shell> shell;  // none for a module file
  fs::path root;
  std::string level;      // of headers and link libraries; empty: the baseline
  std::string run_level;  // of programs and loaded libraries; empty: the best that the machine runs
  bool exports_versions = true;
};

// The package's own settings, without its dependencies'.
Steps package_steps(const Manifest& package, const Audience& audience);
Steps system_steps(const Dependency& package, const Audience& audience);
// Of the system packages that are loaded with it.
Steps system_steps(const Manifest& package, const Audience& audience);
// Keeps launchers and the loader from taking anything above `level`.
Steps pin_steps(const std::string& level, Audience::Use use);

// "etc/profile.d/init.sh"
std::string profile_path(Shell shell);
// Of lib and lib64, those that hold shared libraries.
Strings main_library_dirs(const Artifact& artifact);

}  // namespace bld::env
