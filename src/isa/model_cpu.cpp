#include "isa/model_cpu.hpp"

#include "base/text.hpp"
#include "isa/extensions.hpp"

namespace bld::isa {
namespace {

// `flags` names the extension of each bit from 0 up, as a compiler does, with "-" for any other bit.
std::uint32_t bits_of(Features features, std::string_view flags) {
  std::uint32_t word = 0;
  std::uint32_t bit = 1;
  for (const auto& flag : words(flags)) {
    if (const Features needed = enabled_by_flag(flag); needed != 0 && (needed & ~features) == 0) word |= bit;
    bit <<= 1U;
  }
  return word;
}

}  // namespace

// By Intel's manual, volume 2A, and AMD's, volume 3.
std::optional<std::array<std::uint32_t, 4>> ModelCpu::cpuid(std::uint32_t leaf, std::uint32_t subleaf) const {
  constexpr std::uint32_t kExtended = 0x80000000;
  const auto bits = [&](std::string_view flags) { return bits_of(features, flags); };
  // "AuthenticAMD" and "GenuineIntel", after the highest leaf.
  if (leaf == 0 && amd) return {{0xd, 0x444d4163, 0x69746e65, 0x68747541}};
  if (leaf == 0) return {{0xd, 0x6c65746e, 0x49656e69, 0x756e6547}};
  if (leaf == 1) {
    return {{amd ? 0x600f20U : 0x106a5U,
             bits("sse3 pclmul - - - - - - - ssse3 - - fma cx16 - - - - - sse4.1 sse4.2 - movbe popcnt - aes xsave "
                  "xsave avx f16c rdrnd"),
             0x178bfbff, 0x800}};
  }
  if (leaf == 7 && subleaf == 0) {
    return {{0,
             bits("- avx512vbmi - pku pku - avx512vbmi2 - gfni vaes vpclmulqdq avx512vnni avx512bitalg - "
                  "avx512vpopcntdq - - - - - - - rdpid"),
             0,
             bits("fsgsbase - - bmi - avx2 - - bmi2 - - rtm - - - - avx512f avx512dq rdseed adx - avx512ifma - "
                  "clflushopt clwb - - - avx512cd sha avx512bw avx512vl")}};
  }
  if (leaf == 0xd && subleaf == 1) return {{bits("xsaveopt xsavec"), 0, 0, 0}};
  if (leaf == kExtended) return {{kExtended + 8, 0, 0, 0}};
  if (leaf == kExtended + 1)
    return {{0, bits("sahf - - - - lzcnt sse4a - - - - xop - - - - fma4 - - - - tbm"), 0x28100800, 0}};
  if (leaf == 7 || leaf == kExtended + 8) return {{0, 0, 0, 0}};
  return std::nullopt;
}

std::uint32_t ModelCpu::saved_state() const { return 3U | bits_of(features, "- - avx - - avx512f avx512f avx512f"); }

std::uint32_t ModelCpu::libgcc_features() const {
  return 0b11011U |
         bits_of(features,
                 "- - popcnt - - sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi bmi2 aes pclmul "
                 "avx512vl avx512bw avx512dq avx512cd - - avx512vbmi avx512ifma - - avx512vpopcntdq avx512vbmi2");
}

std::vector<ModelCpu> cpus_with(Features features) {
  std::vector<ModelCpu> cpus{{"", features}};
  for (const std::string_view name :
       {"core2", "nehalem", "sandybridge", "bdver2", "haswell", "znver2", "skylake-avx512", "icelake-server"}) {
    const Features own = enabled_by_march(name).value();
    if (own != features && (features & ~own) == 0) cpus.push_back({name, own, has_text(name, "ver")});
  }
  return cpus;
}

std::string_view emulated_cpu(const Level& level) {
  // Without the check, qemu would print a warning for each system feature that it lacks.
  if (level.features == 0) return "qemu64,-sse3,-cx16,-lahf-lm,check=off";
  if (level.runs_on(feature::kV2)) return "Nehalem,check=off";
  if ((level.features & feature::kAVX2) == 0) return "SandyBridge,check=off";
  return level.runs_on(feature::kHaswell) ? "Haswell-noTSX,check=off" : "";
}

}  // namespace bld::isa
