#pragma once

#include "builder/sections.hpp"

namespace bld::builder {

// A build that copies a whole dependency gets what bld has added to that prefix too. This removes that.
void drop_copied_records(const Build& build);

// Makes the built tree what will be installed, and describes it in `artifact`. `linked` is the run closure, and `start`
// a time before the build's first file.
void finish_tree(const Build& build, const Dependencies& linked, const Observations& seen, fs::file_time_type start,
                 Artifact& artifact);

// Audits a finished tree, which `artifact` describes. `linked` is the run closure.
AuditReport audit_tree(const Build& build, const Dependencies& linked, const Observations& seen,
                       const Artifact& artifact);

}  // namespace bld::builder
