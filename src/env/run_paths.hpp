#pragma once

#include "env/package_steps.hpp"

// The search paths by which a package's programs and libraries are found, at the right level.
namespace bld::env {

Step prepend(const char* variable, const fs::path& folder, Step::Kind kind = Step::Kind::kPrepend);
bool has_folder(const Artifact& artifact, std::string_view path);

Steps own_run_paths(const Manifest& package, const Audience& audience);
// Chooses a variant where the loader cannot.
Steps choice_steps(const Manifest& package, const fs::path& prefix);

}  // namespace bld::env
