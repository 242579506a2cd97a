#include "isa/decoder.hpp"

#include <random>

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

}  // namespace
}  // namespace bld::isa
