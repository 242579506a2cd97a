#include "isa/extensions.hpp"

#include <map>

namespace bld::isa {
namespace {

// Lists are separated by spaces.
struct Extension {
  std::string_view name;
  std::string_view flags;     // after -m
  std::string_view isa_sets;  // Zydis's, without their endings for the vector length
  std::string_view implies;   // as a compiler flag; earlier rows only
};

// Row N is bit N, so the first rows follow BLD_CPU_FEATURES.
constexpr auto kExtensions = std::to_array<Extension>({
    {"SSE3", "sse3", "SSE3 SSE3X87", ""},
    {"SSSE3", "ssse3", "SSSE3 SSSE3MMX", "sse3"},
    {"SSE4.1", "sse4.1", "SSE4", "ssse3"},
    {"SSE4.2", "sse4.2 sse4 crc32", "SSE42", "sse4.1"},
    {"POPCNT", "popcnt abm", "POPCNT", ""},
    {"CMPXCHG16B", "cx16", "CMPXCHG16B", ""},
    {"LAHF", "sahf", "LAHF", ""},
    {"AVX", "avx sse2avx", "AVX AVXAES", "sse4.2"},
    {"XSAVE", "xsave", "XSAVE", ""},
    {"PCLMULQDQ", "pclmul", "PCLMULQDQ", ""},
    {"AVX2", "avx2", "AVX2 AVX2GATHER", "avx"},
    {"BMI1", "bmi", "BMI1", ""},
    {"BMI2", "bmi2", "BMI2", ""},
    {"F16C", "f16c", "F16C", "avx"},
    {"FMA", "fma", "FMA", "avx"},
    {"LZCNT", "lzcnt abm", "LZCNT", ""},
    {"MOVBE", "movbe", "MOVBE", ""},
    {"RDRAND", "rdrnd", "RDRAND", ""},
    {"ADX", "adx", "ADOX_ADCX", ""},
    {"RDSEED", "rdseed", "RDSEED", ""},
    {"AES", "aes", "AES AVXAES", ""},
    {"CLFLUSHOPT", "clflushopt", "CLFLUSHOPT", ""},
    {"CLWB", "clwb", "CLWB", ""},
    {"AVX512F", "avx512f", "AVX512F", "avx2"},
    {"AVX512BW", "avx512bw", "AVX512BW", "avx512f"},
    {"AVX512CD", "avx512cd", "AVX512CD", "avx512f"},
    {"AVX512DQ", "avx512dq", "AVX512DQ", "avx512f"},
    {"AVX512VL", "avx512vl", "", "avx512f"},
    {"XSAVEOPT", "xsaveopt", "XSAVEOPT", "xsave"},
    {"XSAVEC", "xsavec xsaves", "XSAVEC XSAVES", "xsave"},
    {"FSGSBASE", "fsgsbase", "RDWRFSGS", ""},
    {"PKU", "pku", "PKU", ""},
    {"RTM", "rtm", "RTM", ""},
    {"SHA", "sha", "SHA", ""},
    {"GFNI", "gfni", "GFNI AVX_GFNI AVX512_GFNI", ""},
    {"VAES", "vaes", "VAES AVX512_VAES", ""},
    {"VPCLMULQDQ", "vpclmulqdq", "VPCLMULQDQ AVX512_VPCLMULQDQ", ""},
    {"AVX-VNNI", "avxvnni", "AVX_VNNI", "avx2"},
    {"AVX512-VNNI", "avx512vnni", "AVX512_VNNI", "avx512f"},
    {"AVX512-IFMA", "avx512ifma", "AVX512_IFMA", "avx512f"},
    {"AVX512-VBMI", "avx512vbmi", "AVX512_VBMI", "avx512bw"},
    {"AVX512-VBMI2", "avx512vbmi2", "AVX512_VBMI2", "avx512f"},
    {"AVX512-BITALG", "avx512bitalg", "AVX512_BITALG", "avx512f"},
    {"AVX512-VPOPCNTDQ", "avx512vpopcntdq", "AVX512_VPOPCNTDQ", "avx512f"},
    {"AVX512-BF16", "avx512bf16", "AVX512_BF16", "avx512bw"},
    {"AVX512-FP16", "avx512fp16", "AVX512_FP16", "avx512bw"},
    {"AVX512-ER/PF", "avx512er avx512pf", "AVX512ER AVX512PF", "avx512f"},
    {"AMX", "amx-tile amx-int8 amx-bf16", "AMX_TILE AMX_INT8 AMX_BF16", ""},
    {"3DNOW", "3dnow 3dnowa", "AMD3DNOW", ""},
    {"SSE4A", "sse4a", "SSE4A", "sse3"},
    {"FMA4", "fma4", "FMA4", "avx sse4a"},
    {"XOP", "xop", "XOP", "fma4"},
    {"TBM", "tbm", "TBM", ""},
    {"RDPID", "rdpid", "RDPID", ""},
    {"MOVDIR", "movdiri movdir64b", "MOVDIR", ""},
    {"WAITPKG", "waitpkg", "WAITPKG", ""},
    {"RDTSCP", "rdtscp", "RDTSCP", ""},
    {"a rare extension", "serialize enqcmd uintr kl widekl clzero mwaitx lwp avxifma avx10.1 avx10.2 apxf", "", ""},
});
static_assert(kExtensions[feature::kIndexAVX512VL].name == "AVX512VL" && kExtensions.size() <= 64);
constexpr Features kRareExtension = Features{1} << (kExtensions.size() - 1);

// The baseline; hints that older CPUs ignore, with the shadow stack code that they guard; and system instructions,
// which no -march governs.
constexpr std::string_view kHarmlessSets =
    "I86 I186 I286PROTECTED I286REAL I386 I486 I486REAL PENTIUMMMX PENTIUMREAL PPRO LONGMODE CMOV FCMOV X87 FXSAVE "
    "FXSAVE64 SSE SSE2 SSE2MMX SSEMXCSR SSE_PREFETCH CLFSH PAUSE AMD "
    "FCOMI FAT_NOP PREFETCH_NOP ICACHE_PREFETCH CET MPX CLDEMOTE "
    "RDPMC MONITOR VTX SVM SMX SMAP SGX INVPCID VMFUNC";

// Each is a level or an earlier CPU, and flags.
constexpr auto kCpus = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"k8 opteron athlon64 athlon-fx", "x86-64 3dnow"},
    {"nocona", "x86-64 sse3 cx16"},
    {"core2", "nocona ssse3 sahf"},
    {"bonnell atom", "core2 movbe"},
    {"corei7", "nehalem"},
    {"westmere", "nehalem pclmul"},
    {"silvermont slm", "westmere movbe rdrnd"},
    {"goldmont", "silvermont aes sha xsaveopt xsavec fsgsbase rdseed clflushopt"},
    {"tremont", "goldmont clwb gfni rdpid movdiri waitpkg"},
    {"corei7-avx", "sandybridge"},
    {"ivybridge core-avx-i", "sandybridge f16c rdrnd fsgsbase"},
    {"core-avx2", "haswell"},
    {"broadwell", "haswell adx rdseed"},
    {"skylake", "broadwell aes clflushopt xsavec"},
    {"alderlake", "skylake sha clwb gfni vaes vpclmulqdq avxvnni pku rdpid movdiri waitpkg"},
    {"knl", "broadwell aes avx512cd avx512er"},
    {"cannonlake", "skylake-avx512 avx512vbmi avx512ifma sha"},
    {"cascadelake", "skylake-avx512 avx512vnni"},
    {"icelake-client icelake-server",
     "cascadelake avx512vbmi avx512vbmi2 avx512ifma avx512bitalg avx512vpopcntdq gfni vaes "
     "vpclmulqdq sha"},
    {"sapphirerapids", "icelake-server avx512bf16 avx512fp16 amx-tile avxvnni"},
    {"amdfam10 barcelona", "k8 sse4a abm cx16 sahf"},
    {"btver2", "sandybridge aes sse4a abm f16c bmi movbe"},
    {"bdver1", "sandybridge aes xop abm"},
    {"bdver2", "bdver1 f16c fma bmi tbm"},
    {"znver1", "skylake sha sse4a"},
    {"znver2", "znver1 clwb rdpid"},
    {"znver3", "znver2 vaes vpclmulqdq pku"},
    {"znver4 znver5", "icelake-server sse4a avx512bf16"},
});

// Calls visit(bit, extension) for each row.
template <class Visit>
void for_each_extension(Visit&& visit) {
  for (size_t i = 0; i < kExtensions.size(); ++i) visit(Features{1} << i, kExtensions[i]);
}

const std::map<std::string, Features, std::less<>>& flag_table() {
  static const auto table = [] {
    std::map<std::string, Features, std::less<>> flags;
    for_each_extension([&](Features bit, const Extension& extension) {
      for (const std::string& implied : words(extension.implies)) bit |= flags.at(implied);
      if ((bit & feature::kSSE4_2) != 0) bit |= feature::kPOPCNT;
      if ((bit & feature::kAVX) != 0) bit |= feature::kXSAVE;
      for (const std::string& flag : words(extension.flags)) flags[flag] |= bit;
    });
    return flags;
  }();
  return table;
}

}  // namespace

Features allowed_at(const Level& level) {
  Features features = level.features;
  if ((features & feature::kAVX) != 0) features |= enabled_by_flag("rdtscp");
  // Only named levels have PCLMULQDQ, RDRAND and AES, and each came with more.
  if ((features & feature::kPCLMULQDQ) != 0) features |= enabled_by_flag("xsaveopt");
  if ((features & feature::kRDRAND) != 0) features |= enabled_by_flag("fsgsbase");
  if ((features & feature::kAES) != 0) features |= enabled_by_flag("xsavec") | enabled_by_flag("pku");
  return features;
}

Features needs_of_isa_set(std::string_view name) {
  if (contains(words(kHarmlessSets), name)) return 0;
  Features features = 0;
  if (name.starts_with("AVX512")) {
    if (name.ends_with("_128") || name.ends_with("_256")) features = feature::kAVX512VL;
    name = name.substr(0, name.rfind('_'));
  }
  Features own = 0;
  for_each_extension([&](Features bit, const Extension& extension) {
    if (contains(words(extension.isa_sets), name)) own |= bit;
  });
  return features | (own != 0 ? own : kRareExtension);
}

Features rare_extension() { return kRareExtension; }

Features enabled_by_flag(std::string_view name) {
  const auto found = flag_table().find(name);
  return found == flag_table().end() ? 0 : found->second;
}

Features disabled_by_flag(std::string_view name) {
  if (name == "sse4") name = "sse4.1";
  if (name == "sse" || name == "sse2") name = "sse3";
  Features own = 0;
  for_each_extension([&](Features bit, const Extension& extension) {
    if (words(extension.flags).front() == name) own |= bit;
  });
  Features disabled = own;
  // -mno-popcnt leaves SSE4.2 on.
  if (own == feature::kPOPCNT) return own;
  for_each_extension([&](Features bit, const Extension& extension) {
    if ((enabled_by_flag(words(extension.flags).front()) & own) != 0) disabled |= bit;
  });
  return disabled;
}

std::optional<Features> enabled_by_march(std::string_view cpu) {
  if (const Level* level = find_level(cpu); level != nullptr && level->machine == kX86) return allowed_at(*level);
  for (const auto& [names, recipe] : kCpus) {
    if (contains(words(names), cpu)) return features_of(recipe);
  }
  return std::nullopt;
}

Features features_of(std::string_view recipe) {
  const Strings parts = words(recipe);
  Features features = enabled_by_march(parts.front()).value();
  for (const std::string& flag : parts) features |= enabled_by_flag(flag);
  return features;
}

Features emitted_unasked() {
  Features features = feature::kV4 & ~feature::kXSAVE;
  for (const char* flag : {"avx512vnni", "avx512vbmi", "avx512vbmi2", "avx512vpopcntdq", "avx512fp16", "xop", "tbm"}) {
    features |= enabled_by_flag(flag) & ~feature::kXSAVE;
  }
  return features;
}

Strings names_of_extensions(Features features) {
  Strings names;
  for_each_extension([&](Features bit, const Extension& extension) {
    if ((features & bit) != 0) names.emplace_back(extension.name);
  });
  return names;
}

}  // namespace bld::isa
