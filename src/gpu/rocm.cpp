#include <fmt/format.h>

#include "base/error.hpp"
#include "gpu/kind.hpp"
#include "gpu/offload_bundle.hpp"

namespace bld::gpu {
namespace {

// "gfx90a:sramecc+:xnack-". A feature that is left out may be on or off.
struct TargetId {
  std::string processor;
  std::map<std::string, char> features;

  explicit TargetId(const std::string& text) {
    const Strings parts = split(text, ':');
    processor = parts[0];
    for (size_t i = 1; i < parts.size(); ++i) {
      if (!parts[i].empty()) features.emplace(parts[i].substr(0, parts[i].size() - 1), parts[i].back());
    }
  }

  bool allows(const std::string& feature, char sign) const {
    return !features.contains(feature) || features.at(feature) == sign;
  }
};

// CMake has no variable of the environment for these lists, and would take the GPUs of the machine that builds.
constexpr const char* kCmakeDefaults = R"(string(REPLACE "," ";" bld_rocm_archs "$ENV{HCC_AMDGPU_TARGET}")
foreach(list CMAKE_HIP_ARCHITECTURES GPU_TARGETS AMDGPU_TARGETS)
  set(${list} "${bld_rocm_archs}" CACHE STRING "The architectures of AMD GPUs")
endforeach()
)";

class Rocm final : public Kind {
 public:
  Rocm()
      : Kind({"rocm",
              "ROCm",
              "hipcc",
              ".hip",
              "HIPFLAGS",
              "rocm_archs",
              "hipcc_flags_rocm_archs",
              "gfx90a,gfx1030",
              {"ROCM_PATH"},
              "/opt/rocm",
              {"libamdhip64.so.*"}}) {}

  bool owns(const std::string& arch) const override { return arch.starts_with("gfx"); }

  // With its features in alphabetical order, as clang writes them.
  std::string parse_arch(std::string_view text) const override {
    const TargetId id(to_lower(trim(text)));
    std::string arch = id.processor;
    bool is_valid =
        glob_match("gfx[1-9]??*", arch) && arch.find_first_not_of("0123456789abcdefginrx-") == std::string::npos;
    for (const auto& [name, sign] : id.features) {
      is_valid = is_valid && (name == "sramecc" || name == "xnack") && (sign == '+' || sign == '-');
      arch += ":" + name + sign;
    }
    if (is_valid && arch.size() == trim(text).size()) return arch;
    throw Error::usage(fmt::format("'{}' is not a ROCm architecture", text))
        .hint("write a processor such as gfx1030, or one with features, such as gfx90a:sramecc+:xnack-");
  }

  void require_compatible(const Strings& archs) const override {
    const auto without_signs = [](const std::string& arch) { return replace_all(replace_all(arch, "+", ""), "-", ""); };
    for (const auto& one : archs) {
      for (const auto& other : archs) {
        if (TargetId(one).processor != TargetId(other).processor || without_signs(one) == without_signs(other))
          continue;
        throw Error::usage(fmt::format("hipcc does not take the ROCm architecture {} beside {}", one, other))
            .hint("name the same features for both; code without a feature runs with it on or off");
      }
    }
  }

  std::string arch_flags(const Strings& archs) const override {
    return archs.empty() ? "" : "--offload-arch=" + join(archs, " --offload-arch=");
  }

  // hipcc takes HCC_AMDGPU_TARGET where a call names no architecture.
  Variables variables(const std::string& host_flags, const Strings& archs, const fs::path& folder) const override {
    if (archs.empty()) return {};
    return {{flags_variable, host_flags + " " + arch_flags(archs)},
            {"HCC_AMDGPU_TARGET", join(archs, ",")},
            {"HIP_PLATFORM", "amd"},
            {"CMAKE_TOOLCHAIN_FILE", folder / "rocm.cmake"}};
  }

  Variables files_for_builds() const override { return {{"rocm.cmake", kCmakeDefaults}}; }

  // Without an architecture hipcc would look for this machine's GPUs.
  std::pair<std::string, std::string> version(const Ask& ask) const override {
    const os::Result result = ask("--offload-arch=gfx900 --version 2>/dev/null");
    return {result.ok() ? first_version(result.out) : "", result.out};
  }

  std::string objection(const std::string& arch, const Ask& ask) const override {
    const os::Result result = ask(fmt::format("--offload-arch={} -nogpuinc -x hip -E /dev/null -o /dev/null", arch));
    return result.ok()
               ? ""
               : std::string(trim(split(result.out, '\n')[0])) + (result.out.empty() ? "it refuses " + arch : "");
  }

  Units read(const fs::path& path) const override { return read_offload_bundles(path); }

  // Each setting of the features that the architecture allows needs code.
  bool covers(const Unit& unit, const std::string& arch) const override {
    const TargetId wanted(arch);
    return std::ranges::all_of(std::array{"++", "+-", "-+", "--"}, [&](const char* signs) {
      const auto fits = [&](const TargetId& id) {
        return id.processor == wanted.processor && id.allows("sramecc", signs[0]) && id.allows("xnack", signs[1]);
      };
      return !fits(wanted) || std::ranges::any_of(unit.codes, [&](auto& code) { return fits(TargetId(code.arch)); });
    });
  }

  std::string name_of(const DeviceCode& code) const override { return code.arch; }
};

}  // namespace

const Kind& rocm() {
  static const Rocm kind;
  return kind;
}

}  // namespace bld::gpu
