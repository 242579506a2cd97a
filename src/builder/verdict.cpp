#include "builder/verdict.hpp"

#include <fmt/format.h>

#include "builder/describe.hpp"
#include "os/files.hpp"

namespace bld::builder {

std::string list_findings(const AuditReport& report, Finding::Severity severity) {
  constexpr int kFindingsShown = 10;
  Strings shown;
  for (const Finding& finding : report.findings) {
    if (finding.severity == severity && std::ssize(shown) < kFindingsShown) shown.push_back(describe(finding));
  }
  if (report.count(severity) > kFindingsShown) {
    shown.push_back(fmt::format("and {} more in the log", report.count(severity) - kFindingsShown));
  }
  return join(shown, "\n");
}

void report_variant(Phases& phases, const Artifact& artifact) {
  std::string text;
  for (const Finding& finding : artifact.audit.findings) text += "bld: audit: " + describe(finding) + "\n";
  if (!phases.log().empty()) os::append_file(phases.log(), text);
  phases.events().emit(ready_event(phases.package(), artifact));
}

void require_clean(Phases& phases, const Artifact& artifact) {
  if (artifact.audit.passed()) return;
  report_variant(phases, artifact);
  throw Error::failure(list_findings(artifact.audit, Finding::Severity::kError));
}

}  // namespace bld::builder
