#include "isa/executor.hpp"
#include <bit>
#include <cstring>

namespace bld::isa {
namespace {

constexpr size_t kStackPointer = 4;
constexpr size_t kFramePointer = 5;

unsigned width_of(ZydisRegister name) { return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name); }
unsigned place_of(ZydisRegister name) { return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH ? 8 : 0; }

bool is_same_register(const ZydisDecodedOperand& a, const ZydisDecodedOperand& b) {
  return a.type == ZYDIS_OPERAND_TYPE_REGISTER && b.type == a.type && a.reg.value == b.reg.value;
}

}  // namespace

int general_index(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? whole - ZYDIS_REGISTER_RAX : -1;
}

StepExecutor::StepExecutor(const CodeMap& map, const ModelCpu& cpu, const Listener& listener, PathState& state,
                           Address address, const Instruction& instruction, const FullInstruction& full)
    : map_(map),
      cpu_(cpu),
      listener_(listener),
      state_(state),
      next_(address + instruction.length),
      full_(full),
      reference_(instruction.operand == Instruction::Operand::kNone ? Reference()
                                                                    : map.reference_of(instruction, address)),
      width_(std::clamp<unsigned>(operand(0).size, 8, 64)) {}

Value StepExecutor::constant(std::uint64_t bits) const {
  Value value = Value::of(bits, state_.decision_until != 0 ? Trust::kImplied
                                : state_.choice_until != 0 ? Trust::kDefault
                                                           : Trust::kPlain);
  const bool is_address = reference_.kind == Reference::Kind::kAddress && reference_.to == bits;
  if (is_address || (map_.code().fixed_addresses && full_.info.mnemonic == ZYDIS_MNEMONIC_MOV &&
                     bits != reference_.to && map_.code().region_at(bits) != nullptr))
    value.origin = bits;
  if (value.origin != 0 && state_.choice_until != 0) value.trust = Trust::kLoose;
  return value;
}

Value StepExecutor::read_register(ZydisRegister name) const {
  const int index = general_index(name);
  return index < 0 ? Value() : state_.registers[static_cast<size_t>(index)].part(place_of(name), width_of(name));
}

void StepExecutor::write_register(ZydisRegister name, const Value& value) {
  const int index = general_index(name);
  if (index < 0) return listener_.lose(state_, value);
  Value& whole = state_.registers[static_cast<size_t>(index)];
  if (width_of(name) >= 32) {
    whole = value.part(0, width_of(name));
  } else {
    whole = Value{whole.bits, whole.known}.with_part(place_of(name), width_of(name), value);
  }
}

Value StepExecutor::address_of(const ZydisDecodedOperand& memory) const {
  const auto& mem = memory.mem;
  const auto displacement = static_cast<std::uint64_t>(mem.disp.value);
  if (mem.segment == ZYDIS_REGISTER_FS || mem.segment == ZYDIS_REGISTER_GS) return {};
  if (mem.base == ZYDIS_REGISTER_RIP) return constant(next_ + displacement);
  Value sum = constant(displacement);
  Address origin = sum.origin;
  for (const auto& [name, scale] : {std::pair<ZydisRegister, unsigned>(mem.base, 1), {mem.index, mem.scale}}) {
    if (name == ZYDIS_REGISTER_NONE) continue;
    const Value part = read_register(name);
    sum = add(sum, shift(part, std::countr_zero(std::max(scale, 1U)), false, 64).result, 64).result;
    if (origin == 0) origin = part.origin;
  }
  sum.origin = sum.is_known() ? origin : 0;
  return sum;
}

// For an address that is not known: it may lead anywhere behind its parts.
void StepExecutor::lose_address(const ZydisDecodedOperand& memory) {
  const Value base = read_register(memory.mem.base);
  const Value index = read_register(memory.mem.index);
  const auto displacement = static_cast<std::uint64_t>(memory.mem.disp.value);
  for (Value part : {base, index, constant(displacement)}) {
    if (part.is_known() && PathState::on_stack(part.bits)) part.bits += displacement;
    listener_.lose(state_, part);
  }
}

Value StepExecutor::load(const Value& address, unsigned size) {
  const Code::Region* region = map_.code().region_at(address.bits);
  if (region == nullptr || region->kind != Code::Region::Kind::kConstant) {
    // Another thread may write to a variable, but a pointer that was just put there is still used.
    if (region != nullptr && !state_.has_cell(address.bits, size)) listener_.read_variable(state_, address);
    return state_.read(address.bits, size);
  }
  Value value = Value::of(0, address.trust);
  if (const Address pointer = map_.code().pointer_at(address.bits); pointer != 0 && size == sizeof(Address)) {
    value.bits = value.origin = pointer;
  } else if (address.bits - region->start + size <= region->bytes.size()) {
    std::memcpy(&value.bits, region->bytes.data() + (address.bits - region->start), size);
  } else {
    value = {};
  }
  return value;
}

void StepExecutor::store(const Value& address, unsigned size, const Value& value) {
  const auto drop = [&](const PathState::Cell& cell) { listener_.drop(state_, cell); };
  if (!address.is_known()) {
    drop({0, size, value, true});
    // It may be a place on the stack.
    std::erase_if(state_.cells, [&](const PathState::Cell& cell) {
      const bool open = PathState::on_stack(cell.at) && cell.at >= state_.leaked;
      if (open) drop(cell);
      return open;
    });
    return;
  }
  for (unsigned done = 0; done < size; done += sizeof(Address)) {
    const unsigned bytes = std::min<unsigned>(size - done, sizeof(Address));
    state_.write({address.bits + done, bytes, value.part(0, bytes * 8), true}, drop);
  }
}

Value StepExecutor::read(size_t index) {
  const ZydisDecodedOperand& from = operand(index);
  if (from.type == ZYDIS_OPERAND_TYPE_REGISTER) return read_register(from.reg.value);
  if (from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return constant(from.imm.value.u).part(0, width_);
  if (from.type != ZYDIS_OPERAND_TYPE_MEMORY) return {};
  const Value address = address_of(from);
  const unsigned size = from.size / 8U;
  // Through the GOT.
  if (from.mem.base == ZYDIS_REGISTER_RIP && reference_.to != address.bits)
    return reference_.to != 0 ? constant(reference_.to) : Value();
  if (address.is_known() && size >= 1 && size <= sizeof(Address)) {
    const Value value = load(address, size);
    for (const ZydisRegister name : {from.mem.base, from.mem.index}) {
      if (general_index(name) < 0) continue;
      Age& age = state_.registers[static_cast<size_t>(general_index(name))].age;
      age = std::min(age, value.origin != 0 ? Age::kSpent : Age::kRead);
    }
    return value;
  }
  address.is_known() ? listener_.lose(state_, address) : lose_address(from);
  return Value::unknown(address.trust).part(0, std::clamp(size * 8, 8U, 64U));
}

void StepExecutor::write(size_t index, const Value& value) {
  const ZydisDecodedOperand& to = operand(index);
  if (to.type == ZYDIS_OPERAND_TYPE_REGISTER) return write_register(to.reg.value, value);
  if (to.type != ZYDIS_OPERAND_TYPE_MEMORY) return;
  constexpr unsigned kWidest = 64;
  const bool repeats = (full_.info.attributes & ZYDIS_ATTRIB_HAS_REP) != 0;
  const Value address = repeats || to.size > kWidest * 8 ? Value() : address_of(to);
  if (!address.is_known()) lose_address(to);
  store(address, to.size / 8U, value);
}

std::optional<PathState::Cell> StepExecutor::source() const {
  for (const ZydisDecodedOperand& from : std::span(full_.operands.data(), full_.info.operand_count_visible)) {
    if (from.type != ZYDIS_OPERAND_TYPE_MEMORY || (from.actions & ZYDIS_OPERAND_ACTION_MASK_READ) == 0) continue;
    if (const Value address = address_of(from); address.is_known() && from.size >= 8 && from.size <= 64)
      return {{address.bits, from.size / 8U}};
  }
  return std::nullopt;
}

void StepExecutor::query_cpu() {
  auto& registers = state_.registers;
  if (full_.info.mnemonic == ZYDIS_MNEMONIC_XGETBV) {
    registers[0] = cpu_.saved_state();
    registers[2] = Value::of(0, Trust::kExact);
    return;
  }
  const Value leaf = registers[0].part(0, 32);
  const Value subleaf = registers[1].part(0, 32);
  const bool is_clear = leaf.is_known() && (subleaf.is_known() || (leaf.bits != 7 && leaf.bits != 0xd));
  const auto answer =
      cpu_.cpuid(is_clear ? static_cast<std::uint32_t>(leaf.bits) : ~0U, static_cast<std::uint32_t>(subleaf.bits));
  std::ranges::copy(answer, registers.begin());
}

void StepExecutor::choose() {
  const Value test = condition(state_.flags, full_.info.opcode);
  const Value old = read(0);
  const Value offered = read(1);
  Value result = test.bits != 0 ? offered : old;
  if (!test.is_known()) {
    result = old.merged(offered);
    for (const Value& value : {old, offered}) {
      if (old != offered) listener_.lose(state_, value);
    }
  }
  result.trust =
      std::max(result.trust, test.trust == Trust::kDefault && result.origin != 0 ? Trust::kLoose : test.trust);
  // The source has served its purpose, and is no argument of the next call.
  if (operand(1).type == ZYDIS_OPERAND_TYPE_REGISTER && offered.origin != 0 && test.trust != Trust::kPlain) {
    state_.registers[static_cast<size_t>(general_index(operand(1).reg.value))].age = Age::kSpent;
  }
  write(0, result);
}

// False for an instruction whose meaning we do not follow.
bool StepExecutor::compute() {
  const auto apply = [&](Computed (*operation)(const Value&, const Value&, unsigned), Value b, bool keeps) {
    const Value a = read(0);
    Computed computed = operation(a, b, width_);
    state_.flags = computed.flags;
    if (!keeps) return true;
    if (computed.result.is_known() && (operation == add || operation == subtract)) {
      computed.result.origin = a.origin != 0 ? a.origin : b.origin;
    } else if (!computed.result.is_known() || a.origin != 0 || b.origin != 0) {
      for (const Value& value : {a, b}) listener_.lose(state_, value);
    }
    write(0, computed.result);
    return true;
  };
  const auto move = [&](const Value& value) {
    write(0, value);
    return true;
  };
  const auto shift_by = [&](size_t from, int direction, bool keeps_sign) {
    const Value count = read(from + 1).part(0, width_ == 64 ? 6 : 5);
    if (!count.is_known() || read(from).origin != 0) return false;
    Computed computed = shift(read(from), direction * static_cast<int>(count.bits), keeps_sign, width_);
    computed.result.trust = std::max(computed.result.trust, count.trust);
    if (from == 0) state_.flags = computed.flags;
    return move(computed.result);
  };
  Value& stack = state_.registers[kStackPointer];
  const auto pop = [&] {
    const Value top = stack.is_known() ? state_.read(stack.bits, sizeof(Address)) : Value();
    stack = add(stack, Value::of(sizeof(Address)), 64).result;
    return top;
  };

  switch (full_.info.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
      return move(read(1));
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_CWDE:
      return move(read(1).sign_extended(operand(1).size));
    case ZYDIS_MNEMONIC_LEA:
      if (!address_of(operand(1)).is_known()) lose_address(operand(1));
      return move(address_of(operand(1)));
    case ZYDIS_MNEMONIC_XCHG: {
      const Value first = read(0);
      move(read(1));
      write(1, first);
      return true;
    }
    case ZYDIS_MNEMONIC_PUSH: {
      const Value value = operand(0).type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? constant(operand(0).imm.value.u) : read(0);
      stack = subtract(stack, Value::of(sizeof(Address)), 64).result;
      store(stack, sizeof(Address), value);
      return true;
    }
    case ZYDIS_MNEMONIC_POP:
      return move(pop());
    case ZYDIS_MNEMONIC_LEAVE:
      stack = state_.registers[kFramePointer];
      state_.registers[kFramePointer] = pop();
      return true;
    case ZYDIS_MNEMONIC_XOR:
      if (!is_same_register(operand(0), operand(1))) return apply(bit_xor, read(1), true);
      state_.flags = bit_and(Value::of(0), Value::of(0), width_).flags;
      return move(constant(0));
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_TEST:
      return apply(bit_and, read(1), full_.info.mnemonic == ZYDIS_MNEMONIC_AND);
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
      return apply(subtract, read(1), full_.info.mnemonic == ZYDIS_MNEMONIC_SUB);
    case ZYDIS_MNEMONIC_OR:
      return apply(bit_or, read(1), true);
    case ZYDIS_MNEMONIC_ADD:
      return apply(add, read(1), true);
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_ADC: {
      const auto operation = full_.info.mnemonic == ZYDIS_MNEMONIC_ADC ? add : subtract;
      const Value carry = condition(state_.flags, 2);
      if (operation == subtract && is_same_register(operand(0), operand(1))) move(Value::of(0));
      apply(operation, read(1), true);
      apply(operation, carry, true);
      state_.flags = Value::unknown(state_.flags.trust);
      return true;
    }
    case ZYDIS_MNEMONIC_NOT:
      return move(bit_xor(read(0), Value::of(Value::mask(width_)), width_).result);
    case ZYDIS_MNEMONIC_ANDN: {
      const Computed computed =
          bit_and(bit_xor(read(1), Value::of(Value::mask(width_)), width_).result, read(2), width_);
      state_.flags = computed.flags;
      return move(computed.result);
    }
    case ZYDIS_MNEMONIC_SHL:
      return shift_by(0, 1, false);
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
      return shift_by(0, -1, full_.info.mnemonic == ZYDIS_MNEMONIC_SAR);
    case ZYDIS_MNEMONIC_SHLX:
    case ZYDIS_MNEMONIC_SHRX:
      return shift_by(1, full_.info.mnemonic == ZYDIS_MNEMONIC_SHLX ? 1 : -1, false);
    case ZYDIS_MNEMONIC_BT:
      if (const Value bit = read(1); bit.is_known() && bit.bits < width_) {
        state_.flags = carry_of(read(0).part(static_cast<unsigned>(bit.bits), 1));
        return true;
      }
      return false;
    default:
      return full_.info.meta.category == ZYDIS_CATEGORY_SETCC && move(condition(state_.flags, full_.info.opcode));
  }
}

// All that it reads is lost, and all that it writes is unknown.
void StepExecutor::forget() {
  const auto is_flags = [&](size_t index) {
    return operand(index).type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operand(index).reg.value) == ZYDIS_REGCLASS_FLAGS;
  };
  Trust trust = Trust::kPlain;
  for (size_t i = 0; i < full_.info.operand_count; ++i) {
    if ((operand(i).actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)) == 0 || is_flags(i))
      continue;
    const Value value = read(i);
    listener_.lose(state_, value);
    trust = std::max(trust, value.trust);
  }
  // Memory first, since a register may be a part of its address.
  for (const auto type : {ZYDIS_OPERAND_TYPE_MEMORY, ZYDIS_OPERAND_TYPE_REGISTER}) {
    for (size_t i = 0; i < full_.info.operand_count; ++i) {
      if (operand(i).type != type || (operand(i).actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
      if (is_flags(i)) state_.flags = Value::unknown(trust);
      write(i, Value::unknown(trust));
    }
  }
}

void StepExecutor::execute() {
  const auto mnemonic = full_.info.mnemonic;
  if (mnemonic == ZYDIS_MNEMONIC_CPUID || mnemonic == ZYDIS_MNEMONIC_XGETBV) return query_cpu();
  if (full_.info.meta.category == ZYDIS_CATEGORY_CMOV) return choose();
  if (!compute()) forget();
}

}  // namespace bld::isa
