#include <fmt/format.h>

#include "isa/arm_scan.hpp"
#include "isa/instruction_set.hpp"

namespace bld::isa {
namespace {

struct ArmExtension {
  std::string_view name;
  Features bit;
  std::string_view modifiers;  // in -march, after a plus
  std::string_view hwcaps;     // in /proc/cpuinfo
  Features implies = 0;
};

constexpr auto kArmExtensions = std::to_array<ArmExtension>({
    {"CRC", arm::kCrc, "crc", "crc32"},
    {"LSE", arm::kLse, "lse", "atomics"},
    {"RDM", arm::kRdm, "rdma rdm", "asimdrdm"},
    {"FP16", arm::kFp16, "fp16", "fphp asimdhp"},
    {"DCPOP", arm::kDcpop, "", "dcpop"},
    {"RCPC", arm::kRcpc, "rcpc", "lrcpc"},
    {"dot product", arm::kDotProduct, "dotprod", "asimddp"},
    {"FCMA", arm::kFcma, "fcma", "fcma"},
    {"JSCVT", arm::kJscvt, "jscvt", "jscvt"},
    {"pointer authentication", arm::kPauth, "pauth", ""},
    {"RCPC2", arm::kRcpc2, "rcpc2", "ilrcpc", arm::kRcpc},
    {"FlagM", arm::kFlagM, "flagm", "flagm"},
    {"FP16FML", arm::kFp16Fml, "fp16fml", "asimdfhm", arm::kFp16},
    {"SVE", arm::kSve, "sve", "sve", arm::kFp16 | arm::kFcma},
    {"BF16", arm::kBf16, "bf16", "bf16 svebf16"},
    {"I8MM", arm::kI8mm, "i8mm", "i8mm svei8mm"},
    {"FlagM2", arm::kFlagM2, "flagm2", "flagm2", arm::kFlagM},
    {"FRINT", arm::kFrint, "frintts", "frint"},
    {"SB", arm::kSb, "sb", "sb"},
    {"SVE2", arm::kSve2, "sve2 sve2-aes sve2-sha3 sve2-sm4 sve2p1", "sve2", arm::kSve | arm::kFp16 | arm::kFcma},
    {"SVE2 BitPerm", arm::kSveBitPerm, "sve2-bitperm", "svebitperm", arm::kSve2 | arm::kSve | arm::kFp16 | arm::kFcma},
    {"AES", arm::kAes, "aes crypto", ""},
    {"SHA2", arm::kSha2, "sha2 crypto", ""},
    {"SHA3 or SM4", arm::kSha3, "sha3 sm4", ""},
    {"MTE", arm::kMte, "memtag", ""},
    {"SME", arm::kSme, "sme sme2", ""},
    {"a rare extension", arm::kRare, "mops cssc rcpc3 lse128 f32mm f64mm", ""},
});

// What Armv8.N adds. Armv9.N has SVE2 and all of Armv8.N+5.
constexpr std::array<Features, 9> kArmVersions{0,
                                               arm::kCrc | arm::kLse | arm::kRdm,
                                               arm::kDcpop,
                                               arm::kRcpc | arm::kFcma | arm::kJscvt | arm::kPauth,
                                               arm::kDotProduct | arm::kRcpc2 | arm::kFlagM,
                                               arm::kFlagM2 | arm::kFrint | arm::kSb,
                                               arm::kBf16 | arm::kI8mm,
                                               0,
                                               arm::kRare};

// Values of -mcpu, beside the levels, and what each stands for.
constexpr auto kArmCpus = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"generic", "armv8-a"},
    {"cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 thunderx", "armv8-a+crc"},
    {"thunderx2t99", "armv8.1-a"},
    {"cortex-a55 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-x1 ares", "neoverse-n1"},
    {"neoverse-512tvb zeus", "neoverse-v1"},
    {"neoverse-n2 grace demeter cobalt-100", "neoverse-v2"},
});

// qemu's models, each with its implementer, its part and the level whose features it has. N2 has the same as V2.
constexpr auto kArmModels = std::to_array<std::array<std::string_view, 4>>({
    {"cortex-a72", "0x41", "0xd08", "armv8-a"},
    {"neoverse-n1", "0x41", "0xd0c", "neoverse-n1"},
    {"a64fx", "0x46", "0x001", "a64fx"},
    {"neoverse-v1", "0x41", "0xd40", "neoverse-v1"},
    {"neoverse-n2", "0x41", "0xd49", "neoverse-v2"},
});

class ArmInstructions final : public InstructionSet {
  Features allowed_at(const Level& level) const override { return enabled_by_cpu(level.march).value(); }
  // No flag adds to -march here, or takes from it.
  std::pair<Features, Features> switched_by(const Strings& /*options*/) const override { return {}; }
  Features vector_steps() const override { return arm::kSve | arm::kSve2; }
  Features emitted_unasked() const override { return (arm::kV2 | arm::kPauth | arm::kRare) & ~arm::kCrc; }

  // Beside -march, -mcpu only tunes.
  std::string cpu_option(const Strings& options) const override {
    const std::string march = last_starting_with(options, "-march=");
    return march.empty() ? last_starting_with(options, "-mcpu=") : march;
  }

  std::optional<Features> enabled_by_cpu(std::string_view value) const override {
    const Strings parts = split(value, '+');
    std::optional<Features> features = enabled_by_name(parts[0]);
    for (size_t i = 1; features && i < parts.size(); ++i) {
      for (const ArmExtension& extension : kArmExtensions) {
        if (contains(words(extension.modifiers), parts[i])) *features |= extension.bit | extension.implies;
        if (!parts[i].starts_with("no") || !contains(words(extension.modifiers), parts[i].substr(2))) continue;
        for (const ArmExtension& other : kArmExtensions) {
          if (((other.bit | other.implies) & extension.bit) != 0) *features &= ~other.bit;
        }
      }
    }
    // From Armv8.4 on, half precision brings its widening instructions along.
    if (features && (~*features & (arm::kRcpc2 | arm::kFp16)) == 0) *features |= arm::kFp16Fml;
    return features;
  }

  std::optional<Features> enabled_by_name(const std::string& name) const {
    if (glob_match("armv[89]-a", name) || glob_match("armv[89].[1-9]-a", name)) {
      const size_t version = (name[5] == '.' ? static_cast<size_t>(name[6] - '0') : 0) + (name[4] == '9' ? 5 : 0);
      Features features = name[4] == '9' ? arm::kSve2 | arm::kSve | arm::kFp16 : 0;
      for (size_t i = 0; i <= version && i < kArmVersions.size(); ++i) features |= kArmVersions.at(i);
      return features;
    }
    if (const Level* level = find_level(name); level != nullptr && level->machine == kArm) return allowed_at(*level);
    for (const auto& [names, meaning] : kArmCpus) {
      if (contains(words(names), name)) return enabled_by_cpu(meaning);
    }
    return std::nullopt;
  }

  Strings names_of(Features features) const override { return listed(features, &ArmExtension::name); }

  static Strings listed(Features features, std::string_view ArmExtension::*column) {
    Strings all;
    for (const ArmExtension& extension : kArmExtensions) {
      if ((features & extension.bit) != 0) all.emplace_back(extension.*column);
    }
    return all;
  }

  Scan scan(const Code& code, Features allowed, OtherMeans means, const HighSymbols& /*imports*/) const override {
    return scan_arm_code(code, allowed, means);
  }

  std::string describe(std::string_view bytes, Address /*address*/) const override {
    return describe_arm_instruction(arm_word_at({.bytes = bytes}, 0));
  }

  // Every level has them, so they explain no difference between two.
  size_t count_fused(const Code::Region& /*region*/) const override { return 0; }

  std::optional<EmulatedCpu> emulated_cpu(const Level& level) const override {
    const auto& [name, implementer, part, _] =
        *std::ranges::find(kArmModels, level.name, [](auto& row) { return row[3]; });
    return EmulatedCpu{
        std::string(name), std::string(name),
        fmt::format("Features\t: fp asimd cpuid {}\nCPU implementer\t: {}\nCPU architecture: 8\nCPU part\t: {}\n",
                    join(listed(level.features, &ArmExtension::hwcaps), " "), implementer, part)};
  }
};

}  // namespace

const InstructionSet& arm_instructions() {
  static const ArmInstructions set;
  return set;
}

}  // namespace bld::isa
