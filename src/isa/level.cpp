#include "isa/level.hpp"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "base/error.hpp"

namespace bld {

const Level& parse_level(std::string_view text) {
  const std::string name = replace_all(to_lower(trim(text)), "_", "-");
  for (const auto& spelling : {name, "x86-64-" + name}) {
    if (const Level* level = find_level(spelling)) return *level;
  }
  Strings known;
  for (const Level& level : kLevels) {
    if (level.machine != kOtherMachine) known.emplace_back(level.name);
  }
  throw Error::usage(fmt::format("unknown CPU level '{}'", text)).hint("the levels are " + join(known, ", "));
}

Strings parse_levels(const Strings& texts) {
  std::set<const Level*> levels;
  for (const auto& text : texts) levels.insert(&parse_level(text));
  Strings names;
  for (const Level* level : levels) names.emplace_back(level->name);
  return names;
}

Strings levels_for(const Machine& machine, const Strings& levels) {
  Strings own = levels;
  std::erase_if(own, [&](const std::string& level) { return parse_level(level).machine != machine; });
  if (own.empty()) own.emplace_back(lowest_level(machine).name);
  for (const std::string& name : own) {
    // A generic level lacks only extensions of a named one that compilers do not use by themselves.
    if (parse_level(name).hwcaps || parse_level(own[0]).runs_on(parse_level(name))) continue;
    throw Error::usage(fmt::format("the level {} cannot run the code of {}, which would be the baseline", name, own[0]))
        .hint(fmt::format("add {} to the levels", lowest_level(machine).name));
  }
  return own;
}

const Machine* machine_named_in(const std::string& arch) {
  static const Strings others = words(
      "aarch arm armv armhf armel ppc ppcle powerpc power riscv s390x s390 mips loongarch sparc i386 i586 i686 "
      "ia32 osx darwin macos");
  const Machine* named = nullptr;
  for (const auto& field : words(replace_all(to_lower(arch), "x86_64", "amd64"), "_-")) {
    if (const Machine* known = find_machine(field)) {
      named = known;
    } else if (contains(others, field) || contains(others, field.substr(0, field.find_first_of("0123456789")))) {
      return &kOtherMachine;
    }
  }
  return named;
}

bool loader_chooses(const std::string& level, const std::string& glibc_version) {
  const size_t at = glibc_version.find("2.");
  return parse_level(level).machine.has_level_folders && at != std::string::npos &&
         ::strverscmp(glibc_version.c_str() + at, "2.33") >= 0;
}

std::string march_flags(const std::string& name, long gcc) {
  const Level& level = parse_level(name);
  // A spec may give its compiler any version, and none before 4 knows SSE4.2.
  const auto knows = [&](long first) { return gcc < 4 || gcc >= first; };
  std::string flags = level.march.empty() ? "" : fmt::format("-march={}", level.march);
  // -mcpu would also turn on extensions that some chips with that core lack, so Arm's names only tune.
  if (level.machine == kArm && level.features != 0 && knows(11))
    flags += " -mtune=" + (name == "neoverse-v2" && !knows(13) ? "neoverse-v1" : name);
  if (!level.hwcaps || knows(11)) return flags;
  flags = "-march=x86-64 -mcx16 -msahf -mpopcnt -msse4.2";
  if (name >= "x86-64-v3") flags += " -mavx2 -mbmi -mbmi2 -mf16c -mfma -mlzcnt -mmovbe -mxsave";
  if (name >= "x86-64-v4") flags += " -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl";
  return flags;
}

std::string march_flags_in(const std::string& flags, const std::string& level) {
  const size_t start = flags.rfind("-march=");
  return start != std::string::npos ? flags.substr(start) : march_flags(level);
}

std::pair<std::string, std::string> go_level(const Level& level) {
  if (level.machine == kArm) return {"GOARM64", level.features == 0 ? "v8.0" : std::string(level.march.substr(3, 4))};
  for (const char* name : {"v4", "v3", "v2"}) {
    if (parse_level(name).runs_on(level)) return {"GOAMD64", name};
  }
  return {"GOAMD64", "v1"};
}

// Hiding one feature turns off its level and all above. Those three matter least to glibc's own string routines.
std::string mask_of_folders_above(const Level& level) {
  for (size_t i = 0; level.machine == kX86 && i < kFolderMasks.size(); ++i) {
    if (!parse_level(fmt::format("v{}", i + 2)).runs_on(level)) return std::string(kFolderMasks.at(i));
  }
  return "";
}

// Before glibc 2.33 the names end in _Usable.
std::string masks_of_maths_above(const Level& level) {
  if (level.machine != kX86) return "";
  std::string masks = "-FMA4,-FMA4_Usable";
  for (const auto& [name, bit] : {std::pair("SSE4_1", feature::kSSE4_1),
                                  {"AVX", feature::kAVX},
                                  {"AVX2", feature::kAVX2},
                                  {"FMA", feature::kFMA},
                                  {"AVX512F", feature::kAVX512F},
                                  {"AVX512DQ", feature::kAVX512DQ}}) {
    if ((level.features & bit) == 0) masks += fmt::format(",-{0},-{0}_Usable", name);
  }
  return masks;
}

}  // namespace bld
