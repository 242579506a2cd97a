#include "model/audit.hpp"

#include <nlohmann/json.hpp>

namespace bld {

NLOHMANN_JSON_SERIALIZE_ENUM(Finding::Severity, {{Finding::Severity::kError, "error"},
                                                 {Finding::Severity::kWarning, "warning"},
                                                 {Finding::Severity::kAllowed, "allowed"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DebugSizes, policy, before, debug, after, split)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Finding, severity, check, file, message, details)

int AuditReport::count(Finding::Severity severity) const {
  return static_cast<int>(std::ranges::count(findings, severity, &Finding::severity));
}

void AuditReport::settle_grade() {
  const bool is_open = std::ranges::any_of(findings, [](const auto& next) { return next.details.contains("grade"); });
  grade = is_open || !passed() ? grade::kAssumed : grade::kProved;
}

std::string describe(const Finding& finding) {
  return finding.file.empty() ? finding.message : finding.file + ": " + finding.message;
}

// The library's macro makes inline functions, so it is given a type of this file.
struct StoredReport : AuditReport {};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredReport, findings, compiler_calls, debug, cache_hits, cache_misses,
                                                other_hits, other_misses, code_files, flags, grade)

void to_json(Json& json, const AuditReport& report) { json = StoredReport{report}; }
void from_json(const Json& json, AuditReport& report) { report = json.get<StoredReport>(); }

}  // namespace bld
