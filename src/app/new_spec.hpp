#pragma once

#include "app/spec_edits.hpp"

namespace bld::app {

// Writes a first spec for the release archive at `url`, and the include for its build system if that is missing.
// `version` may be empty, and is then taken from the archive's name.
std::vector<SpecEdit> write_new_spec(Project& project, const std::string& name, std::string url, std::string version);

}  // namespace bld::app
