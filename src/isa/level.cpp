#include "isa/level.hpp"

#include <fmt/core.h>

#include <set>

#include "base/error.hpp"

namespace bld {

const Level& parse_level(std::string_view text) {
  const std::string name = replace_all(to_lower(trim(text)), "_", "-");
  for (const auto& spelling : {name, "x86-64-" + name}) {
    if (const Level* level = find_level(spelling)) return *level;
  }
  Strings known;
  for (const Level& level : kLevels) known.emplace_back(level.name);
  throw Error::usage(fmt::format("unknown CPU level '{}'", text)).hint("the levels are " + join(known, ", "));
}

Strings parse_levels(const Strings& texts) {
  std::set<const Level*> levels;
  for (const auto& text : texts) levels.insert(&parse_level(text));
  Strings names;
  for (const Level* level : levels) names.emplace_back(level->name);
  return names;
}

std::string go_level(const Level& level) {
  for (const std::string name : {"v4", "v3", "v2"}) {
    if (parse_level(name).runs_on(level.features)) return name;
  }
  return "v1";
}

}  // namespace bld
