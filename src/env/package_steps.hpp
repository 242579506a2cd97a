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

// The search paths by which a package's programs and libraries are found, at the right level.

Step prepend(const char* variable, const fs::path& folder, Step::Kind kind = Step::Kind::kPrepend);

Steps own_run_paths(const Manifest& package, const Audience& audience);
// Chooses a variant where the loader cannot.
Steps choice_steps(const Manifest& package, const fs::path& prefix);

// The search paths by which compilers, build systems, Python and man find a package.
Steps development_paths(const Manifest& package, const Audience& audience);
Steps system_development_paths(const fs::path& prefix, const Audience& audience);

// The folders of its tree that go into PYTHONPATH: those that its spec names, or else its site-packages.
Strings python_folders(const Manifest& package, const Artifact& artifact);

// The comments of a toolfile template that set a variable on some CPU models only:
//   <!-- bld-cpu VENDOR:FAMILY:MODEL[,...] NAME=VALUE -->
// Each step applies if the answer is one of those models. Throws a usage error for a malformed comment.
Steps parse_cpu_rules(std::string_view toolfile, const std::string& origin);

}  // namespace bld::env
