#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <vector>

#include "isa/code.hpp"
#include "isa/level_table.hpp"

namespace bld::isa {

// What the audit needs to know of every instruction.
struct Instruction {
  enum class Flow : std::uint8_t {
    kInvalid,
    kPlain,
    kPadding,
    kCpuQuery,  // cpuid or xgetbv
    kCall,
    kBranch,
    kJump,
    kReturn,
    kTrap,
  };
  // What `value` is.
  enum class Operand : std::uint8_t { kNone, kTarget, kMemory, kAddress, kConstant };

  Features needs = 0;
  Address value = 0;
  std::uint8_t length = 1;
  Flow flow = Flow::kInvalid;
  Operand operand = Operand::kNone;
  bool implausible = false;  // valid, but ordinary programs do not hold it
  // A CPU without BMI1 runs tzcnt as bsf, which differs only for zero. Compilers emit it for any CPU, so it needs
  // nothing.
  bool counts_zeros = false;

  bool falls_through() const { return flow != Flow::kInvalid && flow < Flow::kJump; }
  bool switches() const { return flow == Flow::kJump && (operand == Operand::kNone || operand == Operand::kConstant); }
};

struct FullInstruction {
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

// For one thread. The bytes before an instruction's displacement and immediate decide all but its `value`, and code
// repeats few such heads. So Zydis sees each once, and a trie answers from then on, many times faster.
class Decoder {
 public:
  Decoder();

  // Of the instruction with which `bytes` begin.
  Instruction decode(std::string_view bytes, Address address);
  bool decode_fully(std::string_view bytes, FullInstruction& into) const;
  // The same for code that is walked again and again. Null if invalid; good until the next call.
  const FullInstruction* decode_again(std::string_view bytes);
  std::string text(std::string_view bytes, Address address) const;

 private:
  struct Head {
    Instruction instruction;
    std::uint8_t value_at = 0;
    std::uint8_t value_size = 0;
  };
  // An entry is 0 if unknown, a node's index if positive, and the negated index of a head otherwise.
  using Node = std::array<std::int32_t, 256>;

  struct Recent {
    const char* at = nullptr;
    std::array<char, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};  // since another file may be mapped there next
    FullInstruction full;
  };

  Head learn(std::string_view bytes);
  void remember(std::string_view bytes, const Head& head);

  ZydisDecoder zydis_{};
  std::vector<Node> nodes_;
  std::vector<Head> heads_;
  std::vector<Recent> recent_;
};

}  // namespace bld::isa
