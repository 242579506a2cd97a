#include "gpu/kind.hpp"

#include <fmt/format.h>

#include <set>

namespace bld::gpu {

Strings Kind::own(Strings archs) const {
  std::erase_if(archs, [&](const std::string& arch) { return !owns(arch); });
  return archs;
}

Strings Kind::parse_archs(const Strings& texts) const {
  std::set<std::pair<long, std::string>> sorted;
  for (const auto& text : texts) {
    const std::string arch = parse_arch(text);
    sorted.emplace(std::strtol(arch.c_str(), nullptr, 10), arch);
  }
  Strings archs;
  for (const auto& entry : sorted) archs.push_back(entry.second);
  return archs;
}

Strings home_variables() {
  Strings names;
  for (const Kind* kind : kinds()) append(names, kind->home_variables);
  return names;
}

const Kind* find_kind(std::string_view key) {
  for (const Kind* kind : kinds()) {
    if (kind->key == key) return kind;
  }
  return nullptr;
}

Strings overlaid(const Strings& base, const Strings& top) {
  Strings archs;
  for (const Kind* kind : kinds()) append(archs, kind->own(kind->own(top).empty() ? base : top));
  return archs;
}

Lack missing_device_code(const Kind& kind, const std::vector<Unit>& units, const Strings& archs) {
  // A device link keeps the portable code only in its inputs, which stay in the file.
  const bool device_linked = std::ranges::any_of(units, &Unit::relocatable);
  const std::optional<DeviceCode> portable = kind.portable_code(archs);
  const auto is_portable = [&](const DeviceCode& code) {
    return code.form == portable->form && code.arch == portable->arch;
  };
  Strings machine;
  bool lacks_portable = false;
  Strings present;
  Strings members;
  size_t incomplete = 0;
  for (const Unit& unit : units) {
    Strings lacking = archs;
    std::erase_if(lacking, [&](const std::string& arch) { return kind.covers(unit, arch); });
    const bool not_portable =
        portable && std::ranges::none_of(unit.codes, is_portable) && (unit.relocatable || !device_linked);
    if (lacking.empty() && !not_portable) continue;
    ++incomplete;
    lacks_portable |= not_portable;
    for (const auto& arch : lacking) add_unique(machine, kind.name_of({.arch = arch}));
    for (const auto& code : unit.codes) add_unique(present, kind.name_of(code));
    if (!unit.member.empty()) add_unique(members, unit.member);
  }
  if (incomplete == 0) return {};
  Strings parts;
  if (!machine.empty()) parts.push_back("no machine code for " + join(machine, ", "));
  if (lacks_portable && portable) parts.push_back("no PTX for " + kind.name_of(*portable));
  std::string where;
  if (incomplete < units.size()) where = fmt::format(" in {} of its {} units of device code", incomplete, units.size());
  if (!members.empty()) where = " in " + some_of(members);
  return {fmt::format("{}{} (found: {})", join(parts, " and "), where, join(present, ", ")), !machine.empty()};
}

}  // namespace bld::gpu
