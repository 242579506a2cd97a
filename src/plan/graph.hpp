#pragma once

#include "plan/spec_reader.hpp"

namespace bld::plan {

// Reads the targets' specs and all that they need, and orders them. An empty version is the spec's own.
Plan make_plan(const Settings& settings, HostProbe& probe, SpecReader& reader, const Strings& targets,
               const std::map<std::string, std::string>& versions);

}  // namespace bld::plan
