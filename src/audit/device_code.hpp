#pragma once

#include "audit/audit.hpp"
#include "audit/calls.hpp"

namespace bld::audit {

// Each file with device code must have machine code for every architecture of its kind, and portable code if the kind
// has any. Without the kind's directive, only the lack of machine code that `calls` have compiled is an error. With no
// architectures, device code is only pointed out.
std::vector<Finding> audit_device_code(const fs::path& folder, const Strings& names, const CodeRequest& request,
                                       const std::vector<Call>& calls);

}  // namespace bld::audit
