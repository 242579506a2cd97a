#pragma once

#include "audit/audit.hpp"

namespace bld::audit {

// Every needed library resolves inside the package, its dependencies or the allowed host libraries, and every
// ## EXPECT pattern names a file.
std::vector<Finding> audit_links(const VariantInput& input);

}  // namespace bld::audit
