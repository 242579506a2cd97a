#pragma once

#include "audit/audit.hpp"

namespace bld::audit {

// Mentions of the build folder: errors where they would be followed at run time, else one warning.
std::vector<Finding> audit_build_paths(const VariantInput& input);
// Warnings, with the check "relocation", for binaries that a move to another root cannot mend.
std::vector<Finding> audit_relocation(const VariantInput& input);

// Where `folder` next stands in `text` as a whole path or the start of one, not as a part of another name.
size_t find_path(std::string_view text, std::string_view folder, size_t from = 0);

}  // namespace bld::audit
