#include "model/audit.hpp"

#include <nlohmann/json.hpp>

namespace bld {

NLOHMANN_JSON_SERIALIZE_ENUM(Finding::Severity, {{Finding::Severity::kError, "error"},
                                                 {Finding::Severity::kWarning, "warning"},
                                                 {Finding::Severity::kAllowed, "allowed"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DebugSizes, policy, before, debug, after, split)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Finding, severity, check, file, message, details)

int AuditReport::count(Finding::Severity severity) const {
  return static_cast<int>(
      std::ranges::count_if(findings, [&](const Finding& finding) { return finding.severity == severity; }));
}

void AuditReport::settle_grade() {
  const bool is_open =
      std::ranges::any_of(findings, [](const Finding& finding) { return finding.details.contains("grade"); });
  grade = is_open || !passed() ? grade::kAssumed : grade::kProved;
}

std::string describe(const Finding& finding) {
  return finding.file.empty() ? finding.message : finding.file + ": " + finding.message;
}

void to_json(Json& json, const AuditReport& report) {
  json = {{"findings", report.findings}, {"compiler_calls", report.compiler_calls}};
  json["debug"] = report.debug;
  json["cache_hits"] = report.cache_hits;
  json["cache_misses"] = report.cache_misses;
  json["other_hits"] = report.other_hits;
  json["other_misses"] = report.other_misses;
  json["code_files"] = report.code_files;
  json["flags"] = report.flags;
  json["grade"] = report.grade;
}

void from_json(const Json& json, AuditReport& report) {
  json.at("findings").get_to(report.findings);
  report.debug = json.value("debug", DebugSizes{});
  json.at("compiler_calls").get_to(report.compiler_calls);
  json.at("cache_hits").get_to(report.cache_hits);
  json.at("cache_misses").get_to(report.cache_misses);
  report.other_hits = json.value("other_hits", 0);
  report.other_misses = json.value("other_misses", 0);
  json.at("code_files").get_to(report.code_files);
  json.at("flags").get_to(report.flags);
  report.grade = json.value("grade", grade::kAssumed);
}

}  // namespace bld
