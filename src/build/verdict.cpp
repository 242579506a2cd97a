#include "build/verdict.hpp"

#include <fmt/core.h>

#include "audit/levels.hpp"
#include "build/describe.hpp"

namespace bld::build {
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
  if (image_.audit.passed()) return;
  report();
  throw Error::failure(list_findings(image_.audit, Finding::Severity::kError));
}

bool Verdict::compare(const fs::path& baseline_tree, const fs::path& tree) {
  const bool alike = tree == baseline_tree || phases_.run("compare", [&] {
    append(image_.audit.findings, audit::compare_with_baseline(baseline_tree, tree, image_.level));
    require_clean();
  });
  if (!alike) return false;
  if (image_.audit.count(Finding::Severity::kWarning) > 0) {
    phases_.note(list_findings(image_.audit, Finding::Severity::kWarning), true);
  }
  report();
  return true;
}

void Verdict::report() {
  std::string text;
  for (const Finding& finding : image_.audit.findings) text += "bld: audit: " + describe(finding) + "\n";
  os::append_file(phases_.log(), text);
  for (const auto& [phase, seconds] : phases_.seconds()) image_.seconds[phase] = seconds;
  phases_.events().emit(ready_event(phases_.package(), image_));
}

}  // namespace bld::build
