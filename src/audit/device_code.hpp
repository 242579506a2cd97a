#pragma once

#include "model/audit.hpp"
#include "os/files.hpp"

namespace bld::audit {

// Whether the package has ## CUDA, or else has compiled device code, or else at most holds some of others.
enum class DeviceClaim { kDeclared, kCompiled, kNone };

// Each file with device code must have machine code for every one of `archs`, and PTX for the newest.
// Without ## CUDA, only the lack of machine code that the build compiled is an error. With no `archs`, device code is
// only pointed out.
std::vector<Finding> audit_device_code(const fs::path& folder, const Strings& names, const Strings& archs,
                                       const Strings& dispatches, DeviceClaim claim);

}  // namespace bld::audit
