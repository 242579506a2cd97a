#include "engine/verdict.hpp"

#include <fmt/core.h>

#include "audit/levels.hpp"
#include "engine/describe.hpp"

namespace bld::engine {
namespace {

constexpr int kFindingsShown = 10;

std::string list_findings(const AuditReport& report, Finding::Severity severity) {
  Strings shown;
  for (const Finding& finding : report.findings) {
    if (finding.severity == severity && std::ssize(shown) < kFindingsShown) shown.push_back(describe(finding));
  }
  if (report.count(severity) > kFindingsShown) {
    shown.push_back(fmt::format("and {} more in the log", report.count(severity) - kFindingsShown));
  }
  return join(shown, "\n");
}

}  // namespace

void Verdict::require_clean() {
  if (artifact_.audit.passed()) return;
  report();
  throw Error::failure(list_findings(artifact_.audit, Finding::Severity::kError));
}

bool Verdict::compare(const fs::path& baseline_tree, const fs::path& tree) {
  const bool alike = tree == baseline_tree || phases_.run("compare", [&] {
    append(artifact_.audit.findings, audit::compare_with_baseline(baseline_tree, tree, artifact_.level));
    require_clean();
  });
  if (!alike) return false;
  if (artifact_.audit.count(Finding::Severity::kWarning) > 0) {
    phases_.note(list_findings(artifact_.audit, Finding::Severity::kWarning), true);
  }
  report();
  return true;
}

void Verdict::report() {
  std::string text;
  for (const Finding& finding : artifact_.audit.findings) text += "bld: audit: " + describe(finding) + "\n";
  os::append_file(phases_.log(), text);
  for (const auto& [phase, seconds] : phases_.seconds()) artifact_.seconds[phase] = seconds;
  phases_.events().emit(ready_event(phases_.package(), artifact_));
}

}  // namespace bld::engine
