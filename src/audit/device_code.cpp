#include "audit/device_code.hpp"

#include <fmt/core.h>

#include "audit/tree_files.hpp"
#include "gpu/arch.hpp"
#include "gpu/fatbin.hpp"

namespace bld::audit {
namespace {

bool holds_code(const gpu::Fatbin& fatbin, const std::string& arch, bool ptx) {
  return std::any_of(fatbin.codes.begin(), fatbin.codes.end(), [&](const gpu::DeviceCode& code) {
    return code.arch == arch && (code.kind == gpu::DeviceCode::Kind::kPtx) == ptx;
  });
}

std::string code_name(const std::string& arch, bool ptx) { return (ptx ? "compute_" : "sm_") + arch; }

// Empty if nothing is missing. Every unit must be complete: a kernel runs only on what its own unit was built for.
std::string missing_device_code(const std::vector<gpu::Fatbin>& units, const Strings& archs) {
  // A device link keeps the PTX only in its inputs, which stay in the file.
  const bool device_linked = std::any_of(units.begin(), units.end(), [](const auto& unit) { return unit.relocatable; });
  Strings machine;
  bool lacks_ptx = false;
  Strings present;
  Strings members;
  size_t incomplete = 0;
  for (const auto& unit : units) {
    Strings lacking = archs;
    std::erase_if(lacking, [&](const std::string& arch) { return holds_code(unit, arch, false); });
    const bool no_ptx = !holds_code(unit, gpu::ptx_arch(archs), true) && (unit.relocatable || !device_linked);
    if (lacking.empty() && !no_ptx) continue;
    ++incomplete;
    lacks_ptx |= no_ptx;
    for (const auto& arch : lacking) add_unique(machine, code_name(arch, false));
    for (const auto& code : unit.codes)
      add_unique(present, code_name(code.arch, code.kind == gpu::DeviceCode::Kind::kPtx));
    if (!unit.member.empty()) add_unique(members, unit.member);
  }
  if (incomplete == 0) return "";
  Strings parts;
  if (!machine.empty()) parts.push_back("no machine code for " + join(machine, ", "));
  if (lacks_ptx) parts.push_back("no PTX for " + code_name(gpu::ptx_arch(archs), true));
  std::string where;
  if (incomplete < units.size()) where = fmt::format(" in {} of its {} units of device code", incomplete, units.size());
  if (!members.empty()) where = " in " + some_of(members);
  return fmt::format("{}{} (found: {})", join(parts, " and "), where, join(present, ", "));
}

}  // namespace

std::vector<Finding> audit_device_code(const fs::path& folder, const Strings& names, const Strings& archs,
                                       const Strings& dispatches) {
  std::vector<Finding> findings;
  Strings holders;
  for (const auto& name : names) {
    gpu::Fatbins fatbins = gpu::read_fatbins(folder / name);
    std::erase_if(fatbins.all, [](const gpu::Fatbin& fatbin) { return fatbin.hollow; });
    if (fatbins.all.empty() && !fatbins.damaged) continue;
    const std::string* declared = matching_glob(dispatches, name);
    if (declared == nullptr || !archs.empty()) holders.push_back(name);
    if (archs.empty()) continue;
    const std::string problem =
        fatbins.damaged ? "its device code cannot be read" : missing_device_code(fatbins.all, archs);
    if (problem.empty()) continue;
    if (declared != nullptr) {
      findings.push_back(
          {Finding::Severity::kAllowed, "cuda", name, problem + "; declared by ## DISPATCHES " + *declared});
    } else {
      findings.push_back({Finding::Severity::kError, "cuda", name, problem + "; compile it with $NVCCFLAGS"});
    }
  }
  if (archs.empty() && !holders.empty()) {
    findings.push_back({Finding::Severity::kWarning, "cuda", "",
                        "device code is not checked without ## CUDA or --cuda-archs: " + some_of(holders)});
  } else if (!archs.empty() && holders.empty()) {
    findings.push_back(
        {Finding::Severity::kWarning, "cuda", "", "CUDA architectures are listed, but no file holds device code"});
  }
  return findings;
}

}  // namespace bld::audit
