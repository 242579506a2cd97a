#pragma once

#include "audit/audit.hpp"
#include "audit/code_files.hpp"

namespace bld::audit {

// What the package's files get from the libraries that are loaded with them: a dependency of a higher level, an
// unguarded call of a function above the level, and another file's higher copy of an inline function. A library or a
// link's target that lies outside the package and is not proved leaves the package open.
std::vector<Finding> audit_loaded_code(const VariantInput& input, const std::vector<CodeFile>& files);

}  // namespace bld::audit
