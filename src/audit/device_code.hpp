#pragma once

#include "model/audit.hpp"
#include "os/files.hpp"

namespace bld::audit {

// Each file with device code must have machine code for every one of `archs`, and PTX for the newest.
// With no `archs`, device code is only pointed out.
std::vector<Finding> audit_device_code(const fs::path& folder, const Strings& names, const Strings& archs,
                                       const Strings& dispatches);

}  // namespace bld::audit
