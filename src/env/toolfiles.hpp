#pragma once

#include "model/manifest.hpp"
#include "model/plan.hpp"

namespace bld::env {

// For Manifest::toolfiles: the package's templates by file name, from the first folder that has any.
// Throws a usage error for a mistake in one, so call it before the build.
std::map<std::string, std::string> load_toolfile_templates(const Settings& settings, const Package& package);

// The SCRAM toolfiles by file name. Pure.
std::map<std::string, std::string> fill_toolfiles(const Manifest& package, const fs::path& root);

}  // namespace bld::env
