#include "env/package_steps.hpp"
#include "isa/level.hpp"

namespace bld::env {
namespace {

// Hiding one feature turns off its level and all above. These matter least to glibc's own string routines.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kLevelMasks{
    {{"x86-64-v2", "-POPCNT"}, {"x86-64-v3", "-MOVBE"}, {"x86-64-v4", "-AVX512CD"}}};

// Prints GLIBC_TUNABLES with $mask in place of an earlier pin's. glibc heeds only the last list of masks, so
// the user's own are merged into it.
constexpr std::string_view kMergeTunables =
    "set -f; IFS=:; old=; rest=; for item in $GLIBC_TUNABLES; do case $item in glibc.cpu.hwcaps=*) old=${item#*=};; "
    "?*) rest=$rest:$item;; esac; done; IFS=,; new=; for item in $old; do case $item in "
    "-POPCNT|-MOVBE|-AVX512CD) ;; ?*) new=$new,$item;; esac; done; new=$new${mask:+,$mask}; "
    "rest=$rest${new:+:glibc.cpu.hwcaps=${new#,}}; printf %s \"${rest#:}\"";

std::string mask_above(const Level& level) {
  for (const auto& [name, mask] : kLevelMasks) {
    if (!parse_level(name).runs_on(level.features)) return std::string(mask);
  }
  return "";
}

}  // namespace

Steps pin_steps(const std::string& level, Audience::Use use) {
  // A baseline's library folder holds the hwcaps links, so putting it first is not enough.
  const std::string mask = mask_above(parse_level(level));
  Steps steps{{Step::Kind::kExport, "BLD_LEVEL", Value::literal(level)}};
  if (use != Audience::Use::kBuild) {
    append(steps, {{Step::Kind::kAsk, "", Value::literal("mask=" + mask + "; " + std::string(kMergeTunables))},
                   {Step::Kind::kExport, "GLIBC_TUNABLES", Value::variable(std::string(kAnswer))},
                   {Step::Kind::kUnset, "GLIBC_TUNABLES", {}, ""}});
  } else if (!mask.empty()) {
    // A build inherits no tunables, which spares each section the shell that would merge them.
    steps.push_back({Step::Kind::kExport, "GLIBC_TUNABLES", Value::literal("glibc.cpu.hwcaps=" + mask)});
  }
  return steps;
}

}  // namespace bld::env
