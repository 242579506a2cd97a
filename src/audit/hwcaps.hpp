#pragma once

#include "isa/level_table.hpp"
#include "model/audit.hpp"
#include "os/files.hpp"

namespace bld::audit {

// The level of the folder glibc-hwcaps/<level> that a file lies below. Null if there is none.
const Level* hwcaps_level_of(const std::string& name);

// An error about `name` if `copy`, which the loader prefers, lacks symbols of `baseline`. Nothing if either is missing.
std::vector<Finding> check_stand_in(const fs::path& baseline, const fs::path& copy, const std::string& name);

// Each library that the named files put in a glibc-hwcaps folder needs a baseline for the CPUs of `level`, and must be
// able to stand in for it.
std::vector<Finding> audit_hwcaps(const fs::path& folder, const Strings& names, const Level& level);

}  // namespace bld::audit
