#include "isa/model_cpu.hpp"

#include "base/text.hpp"
#include "isa/extensions.hpp"

namespace bld::isa {
namespace {

// Each is a CPU that a compiler knows, and what this one has besides.
constexpr std::string_view kCommonCpus =
    "core2,nehalem,sandybridge,bdver2,haswell,znver2,skylake-avx512,icelake-server";
// The other combinations that were sold: the generations in between, the Atoms, the Pentiums without AVX, the parts
// without AES, the Xeon Phis, and Zhaoxin's with BMI2 but no AVX2.
constexpr std::string_view kRareCpus =
    "k8,k8 sse3,nocona,amdfam10,amdfam10 ssse3,bonnell,core2 sse4.1,westmere,westmere aes rdtscp,westmere xsaveopt,"
    "silvermont aes,silvermont lzcnt xsaveopt fsgsbase,silvermont aes lzcnt xsaveopt xsavec fsgsbase rdseed clflushopt,"
    "goldmont,tremont,sandybridge aes,ivybridge,ivybridge aes,ivybridge aes bmi bmi2 lzcnt movbe adx rdseed sha,"
    "btver2,bdver1,bdver2 fsgsbase,haswell aes xop tbm,haswell aes rtm,broadwell aes rtm,skylake rtm,znver3,alderlake,"
    "knl,knl avx512vpopcntdq,cannonlake,cascadelake,cascadelake avx512bf16,znver4,znver5 avxvnni movdiri,"
    "sapphirerapids movdiri waitpkg rdpid rtm";

// `flags` names the extension of each bit from 0 up, as a compiler does. "+" is a bit that every x86-64 CPU has, and
// "-" one that tells of no instruction, and so is unknown.
Value word_of(Features features, std::string_view flags) {
  Value word = Value{.trust = Trust::kExact}.part(0, 32);
  unsigned bit = 0;
  for (const auto& flag : words(flags)) {
    if (flag != "-") word = word.with_part(bit, 1, Value::of((enabled_by_flag(flag) & ~features) == 0 ? 1 : 0));
    ++bit;
  }
  return word;
}

}  // namespace

// By Intel's manual, volume 2A, and AMD's, volume 3.
std::array<Value, 4> ModelCpu::cpuid(std::uint32_t leaf, std::uint32_t subleaf) const {
  constexpr std::uint32_t kExtended = 0x80000000;
  const auto bits = [&](std::string_view flags) { return word_of(features, flags); };
  const auto exactly = [](std::uint32_t word) { return Value::of(word, Trust::kExact); };
  const Value any = Value::unknown(Trust::kLoose).part(0, 32);
  // The highest leaf tells of no extension, so the models have a low one and a high one.
  const Value highest = exactly(rare ? 0x24 : 0xd);
  // "AuthenticAMD" and "GenuineIntel".
  if (leaf == 0 && (features & (enabled_by_flag("3dnow") | enabled_by_flag("sse4a")) & ~feature::kSSE3) != 0)
    return {highest, exactly(0x444d4163), exactly(0x69746e65), exactly(0x68747541)};
  if (leaf == 0) return {highest, exactly(0x6c65746e), exactly(0x49656e69), exactly(0x756e6547)};
  if (leaf == 1) {
    return {any,
            bits("sse3 pclmul - - - - - - - ssse3 - - fma cx16 - - - - - sse4.1 sse4.2 - movbe popcnt - aes xsave "
                 "xsave avx f16c rdrnd"),
            bits("+ - - - + - - - + - - - - - - + - - - + - - - + + + +"), any};
  }
  if (leaf == 7 && subleaf == 0) {
    return {exactly(1),
            bits("- avx512vbmi - pku pku waitpkg avx512vbmi2 - gfni vaes vpclmulqdq avx512vnni avx512bitalg - "
                 "avx512vpopcntdq - - - - - - - rdpid - - - - movdiri movdir64b"),
            bits("- - avx512er avx512er - - - - - - - - - - - - - - - - - - amx-bf16 avx512fp16 amx-tile amx-int8"),
            bits("fsgsbase - - bmi - avx2 - - bmi2 - - rtm - - - - avx512f avx512dq rdseed adx - avx512ifma - "
                 "clflushopt clwb - avx512pf avx512er avx512cd sha avx512bw avx512vl")};
  }
  if (leaf == 7 && subleaf == 1) return {bits("- - - - avxvnni avx512bf16"), any, any, any};
  if (leaf == 0xd && subleaf == 1) return {bits("xsaveopt xsavec - xsaves"), any, any, any};
  if (leaf == kExtended) return {exactly(kExtended + 8), any, any, any};
  if (leaf == kExtended + 1) {
    return {any, bits("sahf - - - - lzcnt sse4a - - - - xop - - - - fma4 - - - - tbm"),
            bits("- - - - - - - - - - - + - - - - - - - - - - - - - - - rdtscp - + 3dnowa 3dnow"), any};
  }
  return {any, any, any, any};
}

Value ModelCpu::saved_state() const { return word_of(features, "+ + avx - - avx512f avx512f avx512f"); }

Value ModelCpu::libgcc_features() const {
  return word_of(features,
                 "+ + popcnt + + sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi bmi2 aes pclmul "
                 "avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma - - avx512vpopcntdq "
                 "avx512vbmi2");
}

std::vector<ModelCpu> cpus_with(Features features) {
  std::vector<ModelCpu> cpus{{"", features}};
  for (const bool rare : {false, true}) {
    for (const std::string& recipe : words(rare ? kRareCpus : kCommonCpus, ",")) {
      const Features own = features_of(recipe);
      if (own != features && (features & ~own) == 0) cpus.push_back({recipe, own, rare});
    }
  }
  return cpus;
}

}  // namespace bld::isa
