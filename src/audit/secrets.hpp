#pragma once

#include "model/manifest.hpp"

namespace bld::audit {

// The files of `tree` that hold a password or a token: an error if all may read it, and else a warning.
std::vector<Finding> find_secrets(const fs::path& tree, const std::vector<FileEntry>& files);

// Findings quote compiler calls.
void hide_secrets(AuditReport& report);

}  // namespace bld::audit
