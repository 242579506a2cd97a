#pragma once

// How the commands of ## RESULTS are run, in a build and afterwards.

#include "model/manifest.hpp"

namespace bld::results {

// Bash that runs them in a new, empty folder, and leaves its records in `folder`. It fails if a command does.
// glibc picks its mathematical functions as on the oldest CPU of the level.
std::string script(const Strings& commands, const fs::path& folder, const std::string& level);

// What they have printed, with <NAME> for each tree of the package and its dependencies below any of `roots`.
// Nothing if one has ended with status 77, to say that it cannot run here. Throws if it is too much.
std::optional<std::string> read_output(const fs::path& folder, const Manifest& package, const Strings& roots);

}  // namespace bld::results
