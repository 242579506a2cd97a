#include "audit/call_flags.hpp"
#include <random>
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::audit {
namespace {

TEST(CallFlags, AgreeWithTheMacrosOfGcc) {
  const std::map<std::string, Features> macros{
      {"SSSE3", feature::kSSSE3}, {"SSE4_2", feature::kSSE4_2},   {"POPCNT", feature::kPOPCNT},
      {"AVX", feature::kAVX},     {"AVX2", feature::kAVX2},       {"FMA", feature::kFMA},
      {"BMI2", feature::kBMI2},   {"AVX512F", feature::kAVX512F}, {"AVX512VL", feature::kAVX512VL}};
  const Strings pool = words(
      "-march=x86-64-v2 -march=x86-64-v3 -march=x86-64-v4 -march=core2 -march=sandybridge -march=znver2 -mavx -mavx2 "
      "-mfma -mbmi2 -msse4.2 -mavx512vl -mno-avx -mno-avx2 -mno-fma -mno-sse4.2 -mno-avx512f -mtune=haswell");
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    Call call{.options = {"-march=x86-64"}};
    while (call.options.size() < 4) call.options.push_back(pool[random() % pool.size()]);
    Strings argv{"gcc", "-dM", "-E", "-xc", "/dev/null"};
    append(argv, call.options);
    const std::string defined = os::run_checked({argv});
    for (const auto& [macro, bit] : macros) {
      EXPECT_EQ((CallFlags(call, lowest_level(kX86)).features() & bit) != 0, has_text(defined, "__" + macro + "__ "))
          << macro << " with " << shell_join(call.options);
    }
  }
}

}  // namespace
}  // namespace bld::audit
