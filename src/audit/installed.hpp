#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"

namespace bld::audit {

// The findings of a variant's build, and the errors that its files show now: one may have been replaced, or a
// library of the host removed. `dependencies` is the installed run closure.
AuditReport audit_installed(const fs::path& root, const Manifest& manifest, const Artifact& artifact,
                            const std::vector<Manifest>& dependencies, const os::Sysroot& system, int jobs);

}  // namespace bld::audit
