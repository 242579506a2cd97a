#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/compare.hpp"
#include "report/table.hpp"

namespace bld::bench {
namespace {

std::string format_time(double seconds) {
  const double size = std::abs(seconds);
  if (size >= 1) return fmt::format("{:.3f} s", seconds);
  if (size >= 1e-3) return fmt::format("{:.3f} ms", seconds * 1e3);
  return size >= 1e-6 ? fmt::format("{:.3f} us", seconds * 1e6) : fmt::format("{:.3f} ns", seconds * 1e9);
}

std::string format_noise(const std::optional<double>& noise) {
  return noise ? fmt::format("{:.2f}%", *noise * 100) : "?";
}

Json names_json(const std::vector<Measurement>& rows) {
  Json names = Json::array();
  for (const Measurement& row : rows) names.push_back({{"benchmark", row.benchmark}, {"case", row.case_name}});
  return names;
}

// A gate that the noise has blinded must not look like one that saw nothing.
std::string doubt_text(const Comparison& comparison) {
  const Row* worst = nullptr;
  for (const Row& row : comparison.rows) {
    const double least = worst != nullptr ? worst->diff : comparison.gate.threshold;
    if (row.status == Status::kSame && row.diff > least && comparison.gate.covers(row.ref)) worst = &row;
  }
  if (worst == nullptr) return "";
  return report::printable(fmt::format("; but '{}' is at {:+.2f}%, within a noise of {}", worst->ref.name(),
                                       worst->diff * 100, format_noise(worst->noise)));
}

Strings cells(const Row& row) {
  return {row.ref.case_name.empty() ? "-" : row.ref.case_name,
          format_time(row.ref.seconds),
          format_noise(row.ref.noise),
          format_time(row.cmp.seconds),
          format_noise(row.cmp.noise),
          (row.diff < 0 ? "" : "+") + format_time(row.cmp.seconds - row.ref.seconds),
          fmt::format("{:+.2f}%", row.diff * 100),
          status_name(row.status)};
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  Strings order;
  std::map<std::string, std::vector<Strings>> tables;
  bool assumed = false;
  for (const Row& row : comparison.rows) {
    auto& table = tables[row.ref.benchmark];
    if (table.empty()) {
      order.push_back(row.ref.benchmark);
      table.push_back({"Case", "Ref Time", "Ref Noise", "Cmp Time", "Cmp Noise", "Diff", "%Diff", "Status"});
    }
    table.push_back(cells(row));
    assumed |= !row.ref.noise && !row.cmp.noise;
  }
  std::string text;
  for (const auto& name : order) text += fmt::format("# {}\n{}\n", name, report::format_table(tables[name]));
  for (const Measurement& row : comparison.only_ref) text += "Only in the reference: " + row.name() + "\n";
  for (const Measurement& row : comparison.only_cmp) text += "Only in the new results: " + row.name() + "\n";
  if (assumed) text += "Some rows have no known noise. Google Benchmark gives it with --benchmark_repetitions.\n";
  text += fmt::format("{} SAME, {} FAST, {} SLOW, {} unmatched\n", comparison.count(Status::kSame),
                      comparison.count(Status::kFast), comparison.count(Status::kSlow),
                      comparison.only_ref.size() + comparison.only_cmp.size());
  return report::printable(text);
}

std::string gate_text(const Comparison& comparison) {
  const double percent = comparison.gate.threshold * 100;
  if (comparison.passed()) {
    return fmt::format("Passed: no {}row is SLOW by more than {:g}%{}\n",
                       comparison.gate.patterns.empty() ? "" : "gated ", percent, doubt_text(comparison));
  }
  std::string text = fmt::format("Failed: SLOW by more than {:g}%\n", percent);
  for (const Row& row : comparison.rows) {
    if (row.fails) text += fmt::format("  {:+.2f}%  {}\n", row.diff * 100, row.ref.name());
  }
  return report::printable(text);
}

Json comparison_json(const Comparison& comparison) {
  Json rows = Json::array();
  for (const Row& row : comparison.rows) {
    rows.push_back({{"benchmark", row.ref.benchmark},
                    {"case", row.ref.case_name},
                    {"ref", row.ref.seconds},
                    {"ref_noise", row.ref.noise ? Json(*row.ref.noise) : Json()},
                    {"new", row.cmp.seconds},
                    {"new_noise", row.cmp.noise ? Json(*row.cmp.noise) : Json()},
                    {"diff", row.diff},
                    {"status", status_name(row.status)},
                    {"fails", row.fails}});
  }
  return {{"ok", comparison.passed()},
          {"threshold", comparison.gate.threshold},
          {"rows", std::move(rows)},
          {"only_ref", names_json(comparison.only_ref)},
          {"only_new", names_json(comparison.only_cmp)}};
}

std::vector<report::Ratio> ratios(const Comparison& comparison) {
  std::vector<report::Ratio> all;
  all.reserve(comparison.rows.size());
  for (const Row& row : comparison.rows)
    all.push_back({row.ref.name(), 1 + row.diff, row.noise, status_name(row.status)});
  return all;
}

}  // namespace bld::bench
