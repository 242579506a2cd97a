#include "change/outcome.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace bld::change {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Touched, name, kind, causes, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, package, level, cuda, result, built, seconds, cache_hits, cache_misses, grade,
                                   cutoff, presets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, package, level, phase, message, tail, presets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, package, level, kind, removed, added, before, after, text, presets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BenchRow, package, level, name, diff, noise, status)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, base, head, with, arch, install_command, packages, jobs, failures,
                                   differences, benchmarks, notes, weakened)

Json outcome_json(const Outcome& outcome) {
  Json json = outcome;
  json["format"] = 1;
  json["ok"] = outcome.passed();
  json["verdict"] = outcome.passed() ? "+1" : "-1";
  return json;
}

std::string describe_place(const std::string& level, const Strings& presets) {
  return presets.empty() ? level : std::string(trim(level + " with " + join(presets, ", ")));
}

std::string describe_growth(std::uint64_t before, std::uint64_t after) {
  std::string text = fmt::format("{} to {}", format_bytes(before), format_bytes(after));
  if (before == 0) return text;
  return fmt::format("{} ({:+.0f}%)", text, 100 * (static_cast<double>(after) / static_cast<double>(before) - 1));
}

}  // namespace bld::change
