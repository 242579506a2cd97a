#include "model/audit.hpp"

#include <nlohmann/json.hpp>

namespace bld {

NLOHMANN_JSON_SERIALIZE_ENUM(Finding::Severity, {{Finding::Severity::kError, "error"},
                                                 {Finding::Severity::kWarning, "warning"},
                                                 {Finding::Severity::kAllowed, "allowed"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Finding, severity, check, file, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DebugSizes, policy, before, debug, after, split)

int AuditReport::count(Finding::Severity severity) const {
  return static_cast<int>(std::count_if(findings.begin(), findings.end(),
                                        [&](const Finding& finding) { return finding.severity == severity; }));
}

std::string describe(const Finding& finding) {
  return finding.file.empty() ? finding.message : finding.file + ": " + finding.message;
}

void to_json(Json& json, const AuditReport& report) {
  json = {{"findings", report.findings}, {"compiler_calls", report.compiler_calls}};
  json["debug"] = report.debug;
}

void from_json(const Json& json, AuditReport& report) {
  json.at("findings").get_to(report.findings);
  report.debug = json.value("debug", DebugSizes{});
  json.at("compiler_calls").get_to(report.compiler_calls);
}

}  // namespace bld
