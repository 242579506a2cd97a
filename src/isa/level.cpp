#include "isa/level.hpp"

#include <fmt/format.h>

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

std::string march_flags(const std::string& level, bool spelt_out) {
  if (!spelt_out || !parse_level(level).hwcaps) return "-march=" + level;
  std::string flags = "-march=x86-64 -mcx16 -msahf -mpopcnt -msse4.2";
  if (level >= "x86-64-v3") flags += " -mavx2 -mbmi -mbmi2 -mf16c -mfma -mlzcnt -mmovbe -mxsave";
  if (level >= "x86-64-v4") flags += " -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl";
  return flags;
}

std::string march_flags_in(const std::string& flags, const std::string& level) {
  return march_flags(level, has_text(flags, "-march=x86-64 "));
}

std::string go_level(const Level& level) {
  for (const char* name : {"v4", "v3", "v2"}) {
    if (parse_level(name).runs_on(level.features)) return name;
  }
  return "v1";
}

}  // namespace bld
