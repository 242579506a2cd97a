#include "bench/compare.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "isa/level.hpp"
#include "report/table.hpp"

namespace bld::bench {
namespace {

// Stands in where neither side knows its noise.
constexpr double kAssumedNoise = 0.02;
// Keeps a difference that equals its limit in decimals from passing it in binary.
constexpr double kRounding = 1e-12;
// A time of 0, from a loop that the compiler removed, must not divide.
constexpr double kShortestTime = 1e-15;

Row compare_row(const Measurement& ref, const Measurement& cmp, const Gate& gate) {
  Row row{ref, cmp, (cmp.seconds - ref.seconds) / std::max(ref.seconds, kShortestTime)};
  row.noise = std::min(ref.noise.value_or(HUGE_VAL), cmp.noise.value_or(HUGE_VAL));
  if (!ref.noise && !cmp.noise) row.noise = std::min(kAssumedNoise, gate.threshold);
  if (std::abs(row.diff) > row.noise + kRounding) row.status = row.diff < 0 ? Status::kFast : Status::kSlow;
  row.fails = row.status == Status::kSlow && row.diff > gate.threshold + kRounding && gate.covers(ref);
  return row;
}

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
  return mapped<Json>(rows, [](const auto& row) {
    return Json{{"benchmark", row.benchmark}, {"case", row.case_name}};
  });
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

std::string status_name(Status status) {
  if (status == Status::kSame) return "SAME";
  return status == Status::kFast ? "FAST" : "SLOW";
}

bool Gate::covers(const Measurement& row) const {
  // As plain text too, since the names of cases hold brackets.
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return has_text(row.name(), pattern) || glob_match("*" + pattern + "*", row.name());
         });
}

Comparison compare(const Results& ref, const Results& cmp, const Gate& gate) {
  Comparison comparison{gate};
  std::map<std::pair<std::string, std::string>, const Measurement*> unmatched;
  for (const Measurement& row : cmp.rows) unmatched[row.key()] = &row;
  for (const Measurement& row : ref.rows) {
    if (const auto match = unmatched.extract(row.key())) {
      comparison.rows.push_back(compare_row(row, *match.mapped(), gate));
    } else {
      comparison.only_ref.push_back(row);
    }
  }
  for (const Measurement& row : cmp.rows) {
    if (unmatched.contains(row.key())) comparison.only_cmp.push_back(row);
  }
  return comparison;
}

std::vector<Benefit> benefits(const Strings& levels, const std::vector<Results>& results, const Gate& gate) {
  std::vector<Benefit> all;
  std::vector<size_t> worth_building{0};
  for (size_t i = 1; i < levels.size(); ++i) {
    size_t below = 0;
    for (const size_t other : worth_building) {
      if (parse_level(levels[other]).runs_on(parse_level(levels[i]).features)) below = other;
    }
    Benefit benefit{levels[i], levels[below]};
    bool compared = false;
    for (const Row& row : compare(results.at(below), results.at(i), gate).rows) {
      if (!gate.covers(row.ref)) continue;
      compared = true;
      benefit.noise = std::max(benefit.noise, row.noise);
      if (row.status == Status::kSame) continue;
      benefit.best = std::min(benefit.best, row.diff);
      benefit.worst = std::max(benefit.worst, row.diff);
    }
    benefit.gains = benefit.best < -gate.threshold;
    if (benefit.gains) worth_building.push_back(i);
    if (compared) all.push_back(benefit);
  }
  return all;
}

std::string benefit_text(const Benefit& benefit, const Gate& gate) {
  std::string text = benefit.gains ? fmt::format("{} takes up to {:.1f}% less time than {}", benefit.level,
                                                 -benefit.best * 100, benefit.over)
                                   : fmt::format("{} brings no benefit over {}", benefit.level, benefit.over);
  if (benefit.worst > gate.threshold) text += fmt::format("; it takes up to {:.1f}% more", benefit.worst * 100);
  if (!benefit.gains && benefit.noise > gate.threshold) {
    text += fmt::format("; but the noise of {:.1f}% could hide one", benefit.noise * 100);
  }
  return text + ".";
}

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
  return mapped<report::Ratio>(comparison.rows, [](const Row& row) {
    return report::Ratio{row.ref.name(), 1 + row.diff, row.noise, status_name(row.status)};
  });
}

}  // namespace bld::bench
