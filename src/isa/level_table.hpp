#pragma once

// The CPU levels. Header-only and free of allocation, because the launcher and the shim use it too.

#include <array>
#include <cstdint>
#include <string_view>

#include "base/machine.hpp"

namespace bld {

// Extensions over plain x86-64 that some level allows, spelt as in glibc's <sys/platform/x86.h>.
// clang-format off
#define BLD_CPU_FEATURES(X) \
  X(SSE3) X(SSSE3) X(SSE4_1) X(SSE4_2) X(POPCNT) X(CMPXCHG16B) X(LAHF64_SAHF64) X(AVX) X(XSAVE) X(PCLMULQDQ) \
  X(AVX2) X(BMI1) X(BMI2) X(F16C) X(FMA) X(LZCNT) X(MOVBE) X(RDRAND) X(ADX) X(RDSEED) X(AES) X(CLFLUSHOPT) X(CLWB) \
  X(AVX512F) X(AVX512BW) X(AVX512CD) X(AVX512DQ) X(AVX512VL)
// clang-format on

// What a bit means depends on the machine.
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

// Extensions over Armv8.0. The bits are the kernel's: AT_HWCAP, and above it AT_HWCAP2.
namespace arm {
constexpr Features bit(unsigned number) { return Features{1} << number; }
constexpr Features kAes = bit(3), kSha2 = bit(6), kCrc = bit(7), kLse = bit(8), kFp16 = bit(9), kRdm = bit(12);
constexpr Features kJscvt = bit(13), kFcma = bit(14), kRcpc = bit(15), kDcpop = bit(16), kSha3 = bit(17);
constexpr Features kDotProduct = bit(20), kSve = bit(22), kFp16Fml = bit(23), kRcpc2 = bit(26), kFlagM = bit(27);
constexpr Features kSb = bit(29), kPauth = bit(30), kSve2 = bit(33), kSveBitPerm = bit(36), kFlagM2 = bit(39);
constexpr Features kFrint = bit(40), kI8mm = bit(45), kBf16 = bit(46), kMte = bit(50), kSme = bit(55), kRare = bit(63);

// A level leaves out what a maker of that core may leave out or turn off: cryptography, random numbers, SSBS and
// pointer authentication. Grace, Graviton4 and Axion each lack others of those.
constexpr Features kV82 = kCrc | kLse | kRdm | kFp16;
constexpr Features kN1 = kV82 | kRcpc | kDotProduct;
constexpr Features kA64fx = kV82 | kFcma | kSve;
constexpr Features kV1 = kN1 | kA64fx | kJscvt | kFp16Fml | kRcpc2 | kFlagM | kI8mm | kBf16;
constexpr Features kV2 = kV1 | kSve2 | kSveBitPerm | kFlagM2 | kFrint;
}  // namespace arm

struct Level {
  std::string_view name;
  Features features;
  bool hwcaps;  // glibc's loader searches glibc-hwcaps/<name>
  const Machine& machine = kX86;
  std::string_view march = name;

  // `cpu` are features of the level's own machine.
  constexpr bool runs_on(Features cpu) const { return (features & ~cpu) == 0; }
  constexpr bool runs_on(const Level& other) const { return &machine == &other.machine && runs_on(other.features); }
};

// A level comes after all those whose features it has. Two of them may each have what the other lacks.
inline constexpr std::array<Level, 14> kLevels{{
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
    {"armv8-a", 0, false, kArm},
    {"neoverse-n1", arm::kN1, false, kArm, "armv8.2-a+fp16+rcpc+dotprod"},
    {"a64fx", arm::kA64fx, false, kArm, "armv8.2-a+fp16+sve"},
    {"neoverse-v1", arm::kV1, false, kArm, "armv8.4-a+fp16+sve+bf16+i8mm"},
    {"neoverse-v2", arm::kV2, false, kArm, "armv8.5-a+fp16+bf16+i8mm+sve2+sve2-bitperm"},
    {"generic", 0, false, kOtherMachine, ""},
}};

// Pointers into kLevels order as the levels do.
constexpr const Level* find_level(std::string_view name) {
  for (const Level& level : kLevels) {
    if (level.name == name) return &level;
  }
  return nullptr;
}

// Every CPU of the machine runs it, and every compiler knows its name.
constexpr const Level& lowest_level(const Machine& machine) {
  const Level* level = kLevels.data();
  while (&level->machine != &machine) ++level;
  return *level;
}

}  // namespace bld
