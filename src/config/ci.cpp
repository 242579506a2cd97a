#include <fmt/format.h>
#include <utility>
#include "config/file.hpp"

namespace bld::config {

namespace {

Strings read_presets(const YamlValue& node, const Strings& known) {
  for (const YamlValue& word : node.word_list())
    word.checked([&](const std::string& name) { require_preset(name, known); });
  return read_words(node);
}

void exclude(const YamlValue& node, const Strings& known, CiSettings& ci) {
  for (const YamlValue& item : node.list()) {
    const Strings presets = read_presets(item, known);
    std::erase_if(ci.combinations, [&](const Strings& combination) {
      return std::ranges::all_of(presets, [&](const auto& preset) { return contains(combination, preset); });
    });
    if (ci.combinations.empty())
      throw item.error("this leaves no combination of the matrix to test")
          .hint("write [[A, B]] to leave out the combinations that have both");
  }
}

}  // namespace

void add_axis(std::vector<Strings>& combinations, const YamlValue& axis, const Strings& presets) {
  constexpr size_t kMostCombinations = 256;
  const Strings names = read_presets(axis, presets);
  if (names.empty()) throw axis.wrong_type("a list of presets");
  if (names.size() * combinations.size() > kMostCombinations)
    throw axis.error(fmt::format("the matrix has more than {} combinations", kMostCombinations));
  for (const Strings& start : std::exchange(combinations, {})) {
    for (const auto& name : names) combinations.emplace_back(start).push_back(name);
  }
}

CiSettings read_ci_settings(const YamlValue& node, const fs::path& base, const Strings& presets) {
  constexpr int kLargestPercent = 100000;
  CiSettings ci;
  YamlValue excluded;
  for (const auto& [key, value] : node.fields()) {
    const std::string& name = key.scalar;
    if (name == "packages") {
      for (const YamlValue& item : value.word_list()) ci.packages.push_back(item.checked(checked_package_name));
    } else if (name == "memory_threshold") {
      ci.memory_threshold = value.integer(0, kLargestPercent);
    } else if (name == "bench") {
      ci.bench = value.boolean();
    } else if (name == "bench_threshold") {
      ci.bench_threshold = value.integer(0, kLargestPercent);
    } else if (name == "network") {
      for (const YamlValue& item : value.word_list()) ci.network.push_back(item.checked(checked_package_name));
    } else if (name == "over") {
      ci.over = value.checked([&](const std::string& text) { return resolve_path(text, base); });
    } else if (name == "repositories") {
      for (const Field& entry : value.fields()) {
        entry.value.checked(parse_source_name);
        if (words(entry.key.scalar, "/").size() != 2) throw entry.key.wrong_type("OWNER/NAME");
        ci.repositories[to_lower(entry.key.scalar)] = entry.value.text();
      }
    } else if (name == "testers") {
      ci.testers = read_words(value);
    } else if (name == "signers") {
      ci.signers = read_words(value);
    } else if (name == "archs") {
      for (const YamlValue& item : value.word_list()) ci.archs.push_back(item.checked(checked_arch));
    } else if (name == "results") {
      ci.results = value.checked([&](const std::string& text) { return resolve_path(text, base); });
    } else if (name == "matrix") {
      for (const Field& axis : value.fields()) {
        add_axis(ci.combinations, axis.value, presets);
        ci.matrix.push_back({axis.key.scalar, read_words(axis.value)});
      }
    } else if (name == "exclude") {
      excluded = value;
    } else if (name == "keep_days") {
      ci.keep_days = value.integer(1, 36500);
    } else if (name == "keep_gigabytes") {
      ci.keep_gigabytes = value.integer(1, 1000000);
    } else if (name == "url") {
      ci.url = value.text();
    } else {
      throw key.unknown_key(
          words("packages memory_threshold bench bench_threshold matrix exclude testers signers archs results url "
                "keep_days keep_gigabytes network over repositories"));
    }
  }
  exclude(excluded, presets, ci);
  return ci;
}

}  // namespace bld::config
