#pragma once

#include "builder/observations.hpp"

namespace bld::builder {

// Audits a finished tree, which `artifact` describes. `linked` is the run closure.
AuditReport audit_tree(const Build& build, const Dependencies& linked, const Observations& seen,
                       const Artifact& artifact);

}  // namespace bld::builder
