#include <fmt/format.h>

#include <utility>

#include "config/file.hpp"
#include "rpmspec/tree.hpp"

namespace bld::config {
namespace {

Strings read_presets(const YamlValue& node, const Strings& known) {
  return read_words(node, [&](const std::string& name) { return require_preset(name, known), name; });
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

// Each combination once for each preset of the axis.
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

// Every choice of one preset from each list.
std::vector<Strings> read_combinations(const YamlValue& matrix, const Strings& presets) {
  std::vector<Strings> combinations{{}};
  for (const YamlValue& axis : matrix.list()) {
    if (axis.type != YamlValue::Type::kList)
      throw axis.error("'matrix' must be a list of lists of presets").hint("write [[gcc, clang], [openmpi, mpich]]");
    add_axis(combinations, axis, presets);
    for (const YamlValue& preset : axis.word_list())
      preset.checked([](const std::string& name) { rpmspec::check_path_word("part of a module's name", name); });
  }
  return combinations;
}

void check_stack_target(const std::string& target) {
  const size_t at = target.find('@');
  checked_package_name(target.substr(0, at));
  if (at != std::string::npos) rpmspec::check_path_word("version", target.substr(at + 1));
}

}  // namespace

CiSettings read_ci_settings(const YamlValue& node, const fs::path& base, const Strings& presets) {
  constexpr int kLargestPercent = 100000;
  CiSettings ci;
  YamlValue excluded;
  const auto read_matrix = [&](const YamlValue& value) {
    for (const Field& axis : value.fields()) {
      add_axis(ci.combinations, axis.value, presets);
      ci.matrix.push_back({axis.key.scalar, read_words(axis.value)});
    }
  };
  const auto read_repositories = [&](const YamlValue& value) {
    for (const auto& [name, source] : value.fields()) {
      source.checked(parse_source_name);
      if (words(name.scalar, "/").size() != 2) throw name.wrong_type("OWNER/NAME");
      ci.repositories[to_lower(name.scalar)] = source.text();
    }
  };
  node.read_keys({{"packages", [&](auto& value) { ci.packages = read_words(value, checked_package_name); }},
                  {"memory_threshold", [&](auto& value) { ci.memory_threshold = value.integer(0, kLargestPercent); }},
                  {"bench", [&](auto& value) { ci.bench = value.boolean(); }},
                  {"bench_threshold", [&](auto& value) { ci.bench_threshold = value.integer(0, kLargestPercent); }},
                  {"network", [&](auto& value) { ci.network = read_words(value, checked_package_name); }},
                  {"over", [&](auto& value) { ci.over = value.checked(resolve_path, base); }},
                  {"repositories", read_repositories},
                  {"testers", [&](auto& value) { ci.testers = read_words(value); }},
                  {"signers", [&](auto& value) { ci.signers = read_words(value); }},
                  {"archs", [&](auto& value) { ci.archs = read_words(value, checked_arch); }},
                  {"results", [&](auto& value) { ci.results = value.checked(resolve_path, base); }},
                  {"matrix", read_matrix},
                  {"exclude", [&](auto& value) { excluded = value; }},
                  {"keep_days", [&](auto& value) { ci.keep_days = value.integer(1, 36500); }},
                  {"keep_gigabytes", [&](auto& value) { ci.keep_gigabytes = value.integer(1, 1000000); }},
                  {"url", [&](auto& value) { ci.url = value.text(); }}});
  exclude(excluded, presets, ci);
  return ci;
}

std::vector<StackItem> read_stack(const YamlValue& node, const Strings& presets) {
  std::vector<StackItem> items;
  for (const YamlValue& entry : node.list()) {
    YamlValue packages = entry.type == YamlValue::Type::kMap ? YamlValue() : entry;
    std::vector<Strings> combinations{{}};
    if (entry.type == YamlValue::Type::kMap)
      entry.read_keys({{"packages", [&](auto& value) { packages = value; }},
                       {"matrix", [&](auto& value) { combinations = read_combinations(value, presets); }}});
    if (packages.word_list().empty())
      throw entry.error("this entry names no package").hint("write PKG, or {packages: [PKG], matrix: [[PRESET]]}");
    for (const YamlValue& target : packages.word_list()) {
      target.checked(check_stack_target);
      for (const Strings& combination : combinations) items.push_back({target.scalar, combination, target.place});
    }
  }
  return items;
}

}  // namespace bld::config
