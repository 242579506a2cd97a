#pragma once

// The CPU levels. Header-only and free of allocation, because the launcher and the shim use it too.

#include <array>
#include <cstdint>
#include <string_view>

namespace bld {

// Extensions over plain x86-64 that some level allows, spelt as in glibc's <sys/platform/x86.h>.
// clang-format off
#define BLD_CPU_FEATURES(X) \
  X(SSE3) X(SSSE3) X(SSE4_1) X(SSE4_2) X(POPCNT) X(CMPXCHG16B) X(LAHF64_SAHF64) X(AVX) X(XSAVE) X(PCLMULQDQ) \
  X(AVX2) X(BMI1) X(BMI2) X(F16C) X(FMA) X(LZCNT) X(MOVBE) X(RDRAND) X(ADX) X(RDSEED) X(AES) X(CLFLUSHOPT) X(CLWB) \
  X(AVX512F) X(AVX512BW) X(AVX512CD) X(AVX512DQ) X(AVX512VL)
// clang-format on

using Features = std::uint64_t;

namespace feature {
#define BLD_FEATURE_INDEX(name) kIndex##name,
enum Index : unsigned { BLD_CPU_FEATURES(BLD_FEATURE_INDEX) };
#undef BLD_FEATURE_INDEX
#define BLD_FEATURE_BIT(name) constexpr Features k##name = Features{1} << kIndex##name;
BLD_CPU_FEATURES(BLD_FEATURE_BIT)
#undef BLD_FEATURE_BIT

constexpr Features kV2 = kSSE3 | kSSSE3 | kSSE4_1 | kSSE4_2 | kPOPCNT | kCMPXCHG16B | kLAHF64_SAHF64;
constexpr Features kV3 = kV2 | kAVX | kXSAVE | kAVX2 | kBMI1 | kBMI2 | kF16C | kFMA | kLZCNT | kMOVBE;
constexpr Features kV4 = kV3 | kAVX512F | kAVX512BW | kAVX512CD | kAVX512DQ | kAVX512VL;
constexpr Features kHaswell = kV3 | kPCLMULQDQ | kRDRAND;
}  // namespace feature

struct Level {
  std::string_view name;  // as in -march=
  Features features;
  bool hwcaps;  // glibc's loader searches glibc-hwcaps/<name>

  constexpr bool runs_on(Features machine) const { return (features & ~machine) == 0; }
};

// From the lowest to the highest.
inline constexpr std::array<Level, 8> kLevels{{
    {"x86-64", 0, false},
    {"x86-64-v2", feature::kV2, true},
    {"nehalem", feature::kV2, false},
    {"sandybridge", feature::kV2 | feature::kAVX | feature::kXSAVE | feature::kPCLMULQDQ, false},
    {"x86-64-v3", feature::kV3, true},
    {"haswell", feature::kHaswell, false},
    {"x86-64-v4", feature::kV4, true},
    {"skylake-avx512",
     feature::kV4 | feature::kHaswell | feature::kADX | feature::kRDSEED | feature::kAES | feature::kCLFLUSHOPT |
         feature::kCLWB,
     false},
}};

// Pointers into kLevels order as the levels do.
constexpr const Level* find_level(std::string_view name) {
  for (const Level& level : kLevels) {
    if (level.name == name) return &level;
  }
  return nullptr;
}

}  // namespace bld
