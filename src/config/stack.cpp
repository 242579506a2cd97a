#include "config/file.hpp"
#include "rpmspec/tree.hpp"

namespace bld::config {
namespace {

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
