#include "change/outcome.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace bld::change {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Touched, name, kind, causes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, package, level, cuda, result, built, seconds, cache_hits, cache_misses, grade)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, package, level, phase, message, tail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, package, level, kind, removed, added, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BenchRow, package, level, name, diff, noise, status)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, base, head, with, arch, install_command, packages, jobs, failures,
                                   differences, benchmarks, notes)

Json outcome_json(const Outcome& outcome) {
  Json json = outcome;
  json["format"] = 1;
  json["ok"] = outcome.passed();
  json["verdict"] = outcome.passed() ? "+1" : "-1";
  return json;
}

std::string describe_growth(std::uint64_t before, std::uint64_t after) {
  std::string text = fmt::format("{} to {}", format_bytes(before), format_bytes(after));
  if (before == 0) return text;
  return fmt::format("{} ({:+.0f}%)", text, 100 * (static_cast<double>(after) / static_cast<double>(before) - 1));
}

}  // namespace bld::change
