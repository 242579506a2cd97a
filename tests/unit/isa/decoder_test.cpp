#include "isa/decoder.hpp"

#include <random>

#include "audit/call_flags.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::isa {
namespace {

TEST(Decoder, AnswersFromMemoryAsZydisWould) {
  // Few values, so that heads repeat with other tails: prefixes, escapes, branches and both kinds of displacement.
  constexpr std::string_view kBytes = "\x0f\x48\x66\xc4\xc5\x62\xe8\x74\x8d\x8b\x05\x04\x25\x84\xb8\xf3\x38\xff";
  constexpr Address kAddress = 0x400000;
  std::mt19937 random(1);
  Decoder decoder;
  int addresses = 0;
  for (int round = 0; round < 100000; ++round) {
    std::string bytes(1 + random() % 15, '\0');
    for (char& byte : bytes) byte = random() % 4 == 0 ? static_cast<char>(random()) : kBytes[random() % kBytes.size()];
    const Instruction ours = decoder.decode(bytes, kAddress);
    FullInstruction full;
    ASSERT_EQ(ours.flow != Instruction::Flow::kInvalid, decoder.decode_fully(bytes, full)) << round;
    if (ours.flow == Instruction::Flow::kInvalid) continue;
    ASSERT_EQ(ours.length, full.info.length) << round;
    if (ours.operand != Instruction::Operand::kTarget) continue;
    ZyanU64 target = 0;
    ZydisCalcAbsoluteAddress(&full.info, &full.operands[full.info.operand_count_visible - 1], kAddress, &target);
    ASSERT_EQ(ours.value, target) << round;
    ++addresses;
  }
  EXPECT_GT(addresses, 1000);
}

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
      EXPECT_EQ((CallFlags(call).features() & bit) != 0, has_text(defined, "__" + macro + "__ "))
          << macro << " with " << shell_join(call.options);
    }
  }
}

}  // namespace
}  // namespace bld::isa
