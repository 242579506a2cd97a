#pragma once

// Header-only and free of allocation, for the launcher. glibc tells its own view only from 2.33 on.

#ifdef __aarch64__
#include <sys/auxv.h>
#else
#include <cpuid.h>
#endif

#include <cstdlib>
#include <utility>

#include "isa/level_table.hpp"

namespace bld::isa {

#ifdef __aarch64__

inline Features cpu_features() { return (::getauxval(AT_HWCAP) & 0xffff'ffffU) | ::getauxval(AT_HWCAP2) << 32U; }

#else

// Those that GLIBC_TUNABLES hides from the loader, as in "glibc.cpu.hwcaps=-AVX2,-FMA". The last such list counts.
inline Features masked_features(std::string_view tunables) {
  constexpr std::string_view kName = "glibc.cpu.hwcaps=";
  const size_t start = tunables.rfind(kName);
  if (start == std::string_view::npos) return 0;
  tunables.remove_prefix(start + kName.size());
  Features masked = 0;
  for (bool more = true; more;) {
    const size_t end = tunables.find_first_of(",:");
    const std::string_view item(tunables.data(), end == std::string_view::npos ? tunables.size() : end);
#define BLD_TEST_MASK(name) \
  if (item == "-" #name) masked |= feature::k##name;
    BLD_CPU_FEATURES(BLD_TEST_MASK)
#undef BLD_TEST_MASK
    more = end != std::string_view::npos && tunables[end] == ',';
    if (more) tunables.remove_prefix(end + 1);
  }
  return masked;
}

// As the loader sees them: without those whose registers the kernel or hypervisor has not enabled, or that are masked.
inline Features cpu_features() {
  using namespace feature;
  Features found = 0;
  unsigned a = 0, b = 0, c = 0, d = 0;
  const auto take = [&](unsigned word, std::initializer_list<std::pair<unsigned, Features> > bits) {
    for (const auto& [bit, value] : bits) found |= (word >> bit & 1U) != 0 ? value : 0;
  };
  if (__get_cpuid(1, &a, &b, &c, &d) != 0) {
    take(c, {{0, kSSE3},
             {1, kPCLMULQDQ},
             {9, kSSSE3},
             {12, kFMA},
             {13, kCMPXCHG16B},
             {19, kSSE4_1},
             {20, kSSE4_2},
             {22, kMOVBE},
             {23, kPOPCNT},
             {25, kAES},
             {27, kXSAVE},
             {28, kAVX},
             {29, kF16C},
             {30, kRDRAND}});
  }
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) != 0) {
    take(b, {{3, kBMI1},
             {5, kAVX2},
             {8, kBMI2},
             {16, kAVX512F},
             {17, kAVX512DQ},
             {18, kRDSEED},
             {19, kADX},
             {23, kCLFLUSHOPT},
             {24, kCLWB},
             {28, kAVX512CD},
             {30, kAVX512BW},
             {31, kAVX512VL}});
  }
  if (__get_cpuid(0x80000001, &a, &b, &c, &d) != 0) take(c, {{0, kLAHF64_SAHF64}, {5, kLZCNT}});

  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xe6;
  unsigned enabled = 0;
  if ((found & kXSAVE) != 0) __asm__ volatile("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
  if ((enabled & kYmmState) != kYmmState) found &= ~(kAVX | kAVX2 | kFMA | kF16C);
  if ((enabled & kZmmState) != kZmmState) found &= ~(kV4 & ~kV3);
  const char* tunables = std::getenv("GLIBC_TUNABLES");
  return found & ~masked_features(tunables != nullptr ? tunables : "");
}

#endif

inline bool runs_natively(const Level& level) {
  static const Features cpu = cpu_features();
  return level.machine == kThisMachine && level.runs_on(cpu);
}

}  // namespace bld::isa
