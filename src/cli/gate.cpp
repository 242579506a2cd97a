#include "cli/gate.hpp"

#include <cmath>

#include "os/files.hpp"

namespace bld::cli {

void GateArguments::add_to(Arguments& command) {
  command.option("--threshold", threshold, "PERCENT", "The difference that counts; by default 2")
      .repeated("--filter", patterns, "PATTERN", "Judge only the cases with this in their name; repeatable")
      .option("--report", report, "FILE", "Write the ratio plot as an HTML page");
}

bench::Gate GateArguments::gate() const {
  char* end = nullptr;
  const double percent = std::strtod(threshold.c_str(), &end);
  const std::string_view rest = trim(end);
  if (end == threshold.c_str() || !(rest.empty() || rest == "%") || !std::isfinite(percent) || percent < 0) {
    throw Error::usage(fmt::format("--threshold: '{}' is not a percentage", threshold)).hint("write 5, 5% or 0.5%");
  }
  return {percent / 100, patterns};
}

void GateArguments::write_report(const std::string& title, const bench::Comparison& comparison,
                                 std::vector<report::Section> sections) const {
  if (report.empty()) return;
  report::Section& unmatched = sections.emplace_back(report::Section{"Unmatched", {"Case", "Only in"}});
  for (const auto& row : comparison.only_ref) unmatched.rows.push_back({row.name(), "the reference"});
  for (const auto& row : comparison.only_cmp) unmatched.rows.push_back({row.name(), "the new results"});
  os::write_output_file(report, report::html(title, {}, bench::ratios(comparison), sections));
}

void require_gated_rows(const bench::Comparison& comparison) {
  if (comparison.rows.empty()) {
    throw Error::usage("the two sides have no case in common").hint("rows are matched by benchmark and case");
  }
  for (const auto& pattern : comparison.gate.patterns) {
    const bench::Gate single{.patterns = {pattern}};
    const auto covered = [&](const bench::Row& row) { return single.covers(row.ref); };
    if (std::ranges::any_of(comparison.rows, covered)) continue;
    throw Error::usage(fmt::format("--filter: '{}' matches no case", pattern))
        .hint(fmt::format("it is a shell pattern for a part of a name such as '{}'", comparison.rows[0].ref.name()));
  }
}

}  // namespace bld::cli
