#include "audit/device_code.hpp"

#include "audit/tree_files.hpp"
#include "gpu/fatbin.hpp"

namespace bld::audit {

std::vector<Finding> audit_device_code(const fs::path& folder, const Strings& names, const Strings& archs,
                                       const Strings& dispatches, DeviceClaim claim) {
  std::vector<Finding> findings;
  Strings holders;
  for (const auto& name : names) {
    gpu::Fatbins fatbins = gpu::read_fatbins(folder / name);
    if (!archs.empty() && std::ranges::any_of(fatbins.all, &gpu::Fatbin::guessed)) {
      findings.push_back({Finding::Severity::kAllowed,
                          "cuda",
                          name,
                          "not audited: a compressed cubin that is so small that it seems to hold no function",
                          {{"reason", "not-audited"}}});
    }
    std::erase_if(fatbins.all, [](const gpu::Fatbin& fatbin) { return fatbin.hollow; });
    if (fatbins.all.empty() && !fatbins.damaged) continue;
    const std::string* declared = matching_glob(dispatches, name);
    if (declared == nullptr || !archs.empty()) holders.push_back(name);
    if (archs.empty()) continue;
    const std::string problem =
        fatbins.damaged ? "its device code cannot be read" : gpu::missing_device_code(fatbins.all, archs);
    if (problem.empty()) continue;
    if (declared != nullptr) {
      findings.push_back(
          {Finding::Severity::kAllowed, "cuda", name, problem + "; declared by ## DISPATCHES " + *declared});
    } else if (claim == DeviceClaim::kDeclared) {
      findings.push_back({Finding::Severity::kError, "cuda", name, problem + "; compile it with $NVCCFLAGS"});
    } else if (claim == DeviceClaim::kCompiled && problem.starts_with(gpu::kNoMachineCode)) {
      findings.push_back({Finding::Severity::kError, "cuda", name,
                          problem + "\n  hint: pass %{nvcc_flags_cuda_archs} to nvcc, or give the package its own "
                                    "'cuda_archs' under 'packages' in build.yaml"});
    } else {
      findings.push_back({Finding::Severity::kWarning, "cuda", name, problem});
    }
  }
  if (archs.empty() && !holders.empty()) {
    findings.push_back({Finding::Severity::kWarning, "cuda", "",
                        "device code is not checked without --cuda-archs: " + some_of(holders)});
  } else if (!archs.empty() && holders.empty() && claim == DeviceClaim::kDeclared) {
    findings.push_back(
        {Finding::Severity::kWarning, "cuda", "", "CUDA architectures are listed, but no file holds device code"});
  }
  return findings;
}

}  // namespace bld::audit
