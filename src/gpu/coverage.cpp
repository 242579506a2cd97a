#include "gpu/fatbin.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/arch.hpp"

namespace bld::gpu {
namespace {

bool holds_code(const Fatbin& fatbin, const std::string& arch, bool ptx) {
  return std::ranges::any_of(fatbin.codes, [&](const DeviceCode& code) {
    return code.arch == arch && (code.kind == DeviceCode::Kind::kPtx) == ptx;
  });
}

std::string code_name(const std::string& arch, bool ptx) { return (ptx ? "compute_" : "sm_") + arch; }

}  // namespace

std::string missing_device_code(const std::vector<Fatbin>& units, const Strings& archs) {
  // A device link keeps the PTX only in its inputs, which stay in the file.
  const bool device_linked = std::ranges::any_of(units, [](const auto& unit) { return unit.relocatable; });
  Strings machine;
  bool lacks_ptx = false;
  Strings present;
  Strings members;
  size_t incomplete = 0;
  for (const auto& unit : units) {
    Strings lacking = archs;
    std::erase_if(lacking, [&](const std::string& arch) { return holds_code(unit, arch, false); });
    const bool no_ptx = !holds_code(unit, ptx_arch(archs), true) && (unit.relocatable || !device_linked);
    if (lacking.empty() && !no_ptx) continue;
    ++incomplete;
    lacks_ptx |= no_ptx;
    for (const auto& arch : lacking) add_unique(machine, code_name(arch, false));
    for (const auto& code : unit.codes) add_unique(present, code_name(code.arch, code.kind == DeviceCode::Kind::kPtx));
    if (!unit.member.empty()) add_unique(members, unit.member);
  }
  if (incomplete == 0) return "";
  Strings parts;
  if (!machine.empty()) parts.push_back(kNoMachineCode + join(machine, ", "));
  if (lacks_ptx) parts.push_back("no PTX for " + code_name(ptx_arch(archs), true));
  std::string where;
  if (incomplete < units.size()) where = fmt::format(" in {} of its {} units of device code", incomplete, units.size());
  if (!members.empty()) where = " in " + some_of(members);
  return fmt::format("{}{} (found: {})", join(parts, " and "), where, join(present, ", "));
}

}  // namespace bld::gpu
