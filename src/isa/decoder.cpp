#include "isa/decoder.hpp"

#include <fmt/format.h>

#include <cstring>

#include "isa/extensions.hpp"

namespace bld::isa {
namespace {

constexpr size_t kMostTrieNodes = 16384;
constexpr size_t kLongestHead = 6;
// VEX, EVEX and REX2. What Zydis cannot read after one of them belongs to an extension that is newer than Zydis.
constexpr std::string_view kPrefixesOfNewCode = "\xc4\x62\xd5";

Features needs_of(const ZydisDecodedInstruction& info) {
  static const auto by_set = [] {
    std::array<Features, ZYDIS_ISA_SET_MAX_VALUE + 1> table{};
    for (size_t set = 1; set < table.size(); ++set) {
      table[set] = needs_of_isa_set(ZydisISASetGetString(static_cast<ZydisISASet>(set)));
    }
    return table;
  }();
  return by_set[info.meta.isa_set] | (info.mnemonic == ZYDIS_MNEMONIC_VPCLMULQDQ ? feature::kPCLMULQDQ : 0);
}

Instruction::Flow flow_of(const ZydisDecodedInstruction& info) {
  using Flow = Instruction::Flow;
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_XGETBV:
      return Flow::kCpuQuery;
    case ZYDIS_MNEMONIC_NOP:
      return Flow::kPadding;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
      return Flow::kTrap;
    case ZYDIS_MNEMONIC_CALL:
      return Flow::kCall;
    case ZYDIS_MNEMONIC_JMP:
      return Flow::kJump;
    default:
      if (info.meta.category == ZYDIS_CATEGORY_COND_BR && info.raw.imm[0].is_relative != 0) return Flow::kBranch;
      return info.meta.category == ZYDIS_CATEGORY_RET ? Flow::kReturn : Flow::kPlain;
  }
}

bool is_implausible(const ZydisDecodedInstruction& info) {
  const auto category = info.meta.category;
  return ((info.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 && info.mnemonic != ZYDIS_MNEMONIC_HLT) ||
         category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
         info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
         (info.opcode == 0 && info.mnemonic == ZYDIS_MNEMONIC_ADD && info.raw.modrm.mod == 0 && info.raw.modrm.rm == 0);
}

}  // namespace

Decoder::Decoder() : nodes_(1), heads_(1) {
  ZydisDecoderInit(&zydis_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

Instruction Decoder::decode(std::string_view bytes, Address address) {
  const char* const data = bytes.data();
  const size_t size = bytes.size();
  const Node* const nodes = nodes_.data();
  std::int32_t entry = 0;
  for (size_t i = 0; i < size && (i == 0 || entry > 0); ++i) entry = nodes[entry][static_cast<std::uint8_t>(data[i])];
  const Head head = entry < 0 ? heads_[static_cast<size_t>(-entry)] : learn(bytes);
  Instruction instruction = head.instruction;
  if (instruction.length > size) return {};
  if (head.value_size == 0) return instruction;

  std::int32_t value = 0;
  if (head.value_size == 1) {
    value = static_cast<std::int8_t>(data[head.value_at]);  // NOLINT(bugprone-signed-char-misuse): it is signed
  } else {
    std::memcpy(&value, data + head.value_at, sizeof value);
  }
  instruction.value = static_cast<Address>(value);
  if (instruction.operand != Instruction::Operand::kConstant) instruction.value += address + instruction.length;
  return instruction;
}

Decoder::Head Decoder::learn(std::string_view bytes) {
  using Operand = Instruction::Operand;
  ZydisDecodedInstruction info;
  const ZyanStatus status = ZydisDecoderDecodeInstruction(&zydis_, nullptr, bytes.data(), bytes.size(), &info);
  if (status == ZYDIS_STATUS_NO_MORE_DATA || bytes.empty()) return {};
  if (!ZYAN_SUCCESS(status))
    return {{.needs = has_text(kPrefixesOfNewCode, bytes.substr(0, 1)) ? rare_extension() : 0}};

  Head head{{needs_of(info), 0, info.length, flow_of(info), Operand::kNone, is_implausible(info)}};
  head.instruction.counts_zeros = info.mnemonic == ZYDIS_MNEMONIC_TZCNT;
  if (head.instruction.counts_zeros) head.instruction.needs = 0;
  const auto& displacement = info.raw.disp;
  const auto& immediate = info.raw.imm[0];
  const auto take = [&](Operand operand, const auto& field) {
    head.instruction.operand = operand;
    head.value_at = field.offset;
    head.value_size = field.size == 8 ? 1 : 4;
  };
  if (immediate.is_relative != 0) {
    if (immediate.size != 16) take(Operand::kTarget, immediate);
  } else if ((info.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0 && displacement.size == 32) {
    take(info.mnemonic == ZYDIS_MNEMONIC_LEA ? Operand::kAddress : Operand::kMemory, displacement);
  } else if (immediate.size >= 32 && (info.mnemonic == ZYDIS_MNEMONIC_MOV || info.mnemonic == ZYDIS_MNEMONIC_PUSH)) {
    take(Operand::kConstant, immediate);
  } else if (displacement.size == 32) {
    take(Operand::kConstant, displacement);
  }

  size_t length = info.length;
  if (immediate.size != 0) length = immediate.offset;
  if (displacement.size != 0) length = displacement.offset;
  // 3DNow! has its opcode at the end.
  if (length <= kLongestHead && info.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW) {
    remember(bytes.substr(0, length), head);
  }
  return head;
}

void Decoder::remember(std::string_view bytes, const Head& head) {
  if (nodes_.size() > kMostTrieNodes) {
    nodes_.assign(1, {});
    heads_.resize(1);
  }
  size_t node = 0;
  for (const char byte : bytes.substr(0, bytes.size() - 1)) {
    const auto index = static_cast<std::uint8_t>(byte);
    if (nodes_[node][index] <= 0) {
      nodes_[node][index] = static_cast<std::int32_t>(nodes_.size());
      nodes_.emplace_back();
    }
    node = static_cast<size_t>(nodes_[node][index]);
  }
  nodes_[node][static_cast<std::uint8_t>(bytes.back())] = -static_cast<std::int32_t>(heads_.size());
  heads_.push_back(head);
}

bool Decoder::decode_fully(std::string_view bytes, FullInstruction& into) const {
  return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis_, bytes.data(), bytes.size(), &into.info, into.operands.data()));
}

const FullInstruction* Decoder::decode_again(std::string_view bytes) {
  constexpr size_t kRecent = 2048;
  recent_.resize(kRecent);
  Recent& recent = recent_[reinterpret_cast<std::uintptr_t>(bytes.data()) / 2 % kRecent];
  if (recent.at == bytes.data() && bytes.starts_with({recent.bytes.data(), recent.full.info.length}))
    return &recent.full;
  recent.at = decode_fully(bytes, recent.full) ? bytes.data() : nullptr;
  bytes.copy(recent.bytes.data(), recent.bytes.size());
  return recent.at != nullptr ? &recent.full : nullptr;
}

std::string Decoder::text(std::string_view bytes, Address address) const {
  FullInstruction full;
  ZydisFormatter formatter;
  std::array<char, 256> buffer{};
  if (!decode_fully(bytes, full)) {
    std::string text = "unknown instruction";
    for (const char byte : bytes.substr(0, kLongestHead))
      text += fmt::format(" {:02x}", static_cast<std::uint8_t>(byte));
    return text;
  }
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
  ZydisFormatterFormatInstruction(&formatter, &full.info, full.operands.data(), full.info.operand_count_visible,
                                  buffer.data(), buffer.size(), address, nullptr);
  return buffer.data();
}

}  // namespace bld::isa
