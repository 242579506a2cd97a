#pragma once

#include "builder/phases.hpp"
#include "model/manifest.hpp"

namespace bld::builder {

// Tells an artifact's findings to the log, if there is one, and to the events.
void report_variant(Phases& phases, const Artifact& artifact);
// If its audit has found an error: reports the variant, and throws.
void require_clean(Phases& phases, const Artifact& artifact);
// The first few of that severity, one in each line.
std::string list_findings(const AuditReport& report, Finding::Severity severity);

}  // namespace bld::builder
