#include "bench/compare.hpp"

#include <cmath>
#include <map>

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

size_t Comparison::count(Status status) const {
  return static_cast<size_t>(std::ranges::count(rows, status, &Row::status));
}

bool Comparison::passed() const { return std::ranges::none_of(rows, &Row::fails); }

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

}  // namespace bld::bench
