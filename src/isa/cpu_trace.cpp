#include "isa/cpu_trace.hpp"

#include <unordered_map>

#include "isa/checked_branches.hpp"

namespace bld::isa {
namespace {

constexpr size_t kRax = 0;
constexpr size_t kRcx = 1;
constexpr size_t kRdx = 2;
constexpr size_t kRsp = 4;
constexpr size_t kRsi = 6;
constexpr size_t kRdi = 7;
constexpr size_t kGeneralRegisters = 16;
constexpr Registers kFlagsBit = Registers{1} << 48U;
constexpr Registers kCpuidRegisters = 0b1111;
constexpr Registers kArgumentRegisters = 0b11'1100'0110;  // rcx, rdx, rsi, rdi, r8, r9

// Values that we know a register to hold, beside plain constants. 0 stands for "unknown".
constexpr Address kStackTop = Address{1} << 60U;
constexpr Address kKnownZero = Address{1} << 62U;

// How much a callee is taken to fill, if no symbol says.
constexpr Address kFilledBytes = 64;
// Functions up to this size may be no more than an accessor or a test of a bit.
constexpr Address kHelperBytes = 256;
constexpr int kMostPasses = 6;

bool on_stack(Address address) { return address - kStackTop / 2 < kStackTop; }

// -1 for registers that we do not follow.
int register_index(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) return whole - ZYDIS_REGISTER_RAX;
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31) return 16 + (whole - ZYDIS_REGISTER_ZMM0);
  return -1;
}

Registers register_bit(ZydisRegister name) {
  if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS) return kFlagsBit;
  const int index = register_index(name);
  return index < 0 || index == kRsp ? 0 : Registers{1} << static_cast<unsigned>(index);
}

bool multiplies(ZydisMnemonic mnemonic) {
  return mnemonic == ZYDIS_MNEMONIC_MUL || mnemonic == ZYDIS_MNEMONIC_IMUL || mnemonic == ZYDIS_MNEMONIC_DIV ||
         mnemonic == ZYDIS_MNEMONIC_IDIV;
}

struct Machine {
  Registers marked = 0;  // they hold a value that comes from cpuid
  Registers fresh = 0;   // written since the last call, so perhaps meant as arguments
  std::array<Address, kGeneralRegisters> values{};

  Address value(ZydisRegister name) const {
    const auto index = static_cast<size_t>(register_index(name));
    return index == kRsp ? kStackTop : index < kGeneralRegisters ? values[index] : 0;
  }

  // True if that changed anything.
  bool merge(const Machine& other) {
    bool changed = (other.marked & ~marked) != 0;
    marked |= other.marked;
    fresh |= other.fresh;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] != other.values[i] && std::exchange(values[i], 0) != 0) changed = true;
    }
    return changed;
  }
};

// A data flow analysis. Registers are followed along the paths; a stack slot stays marked once it is.
class Tracer {
 public:
  Tracer(const CodeMap& map, const Function& function, const Body& body, const CpuFacts& facts)
      : map_(map), function_(function), body_(body), facts_(facts), bytes_(map.bytes(function)) {}

  CpuTrace run() {
    for (int pass = 0; pass < kMostPasses && std::exchange(again_, false); ++pass) {
      walk();
      again_ |= branches_.settle();
    }
    trace_.guarded = branches_.finish(trace_.decides);
    trace_.aware = has_source_ || has_arguments_;
    // What it makes of an argument says nothing about the CPU to its other callers.
    // And a large function that merely consults the facts returns something else. Following that would mark most of a
    // file.
    if (!has_source_ || !is_detector()) trace_.answer = {};
    if (!is_detector() && !has_source_) trace_.variables = {};
    return std::move(trace_);
  }

 private:
  bool is_detector() const { return asks_ || is_helper(function_); }

  void walk() {
    std::unordered_map<size_t, Machine> at_joins;
    std::set<size_t> open;
    const auto flow_to = [&](size_t index, const Machine& machine) {
      const auto [known, is_new] = at_joins.emplace(index, machine);
      if (is_new || known->second.merge(machine)) open.insert(index);
    };
    flow_to(0, {});
    for (const size_t entry : body_.side_entries) flow_to(entry, {});
    for (auto given = facts_.arguments.lower_bound(function_.start);
         given != facts_.arguments.end() && given->first < function_.end; ++given) {
      const size_t entry = body_.find(given->first);
      if (entry != Body::kNowhere) flow_to(entry, {.marked = given->second, .fresh = given->second});
      has_arguments_ = true;
    }
    while (!open.empty()) {
      size_t index = open.extract(open.begin()).value();
      for (Machine machine = at_joins.at(index); index != Body::kNowhere;) {
        const Body::Step& step = body_.steps[index];
        execute(index, machine);
        if (step.target != Body::kNowhere) flow_to(step.target, machine);
        for (size_t i = 0; step.switches && i < body_.cases.size(); ++i) flow_to(body_.cases[i], machine);
        index = step.next;
        if (index != Body::kNowhere && body_.steps[index].joins) flow_to(std::exchange(index, Body::kNowhere), machine);
      }
    }
  }

  void execute(size_t index, Machine& machine) {
    const Body::Step& step = body_.steps[index];
    const Instruction::Flow flow = step.instruction.flow;
    if (flow == Instruction::Flow::kCpuQuery) return query(step, machine);
    if (flow == Instruction::Flow::kReturn) return leave(machine);
    const FullInstruction* decoded = map_.decoder().decode_again(bytes_.substr(step.address - function_.start));
    if (flow == Instruction::Flow::kPadding || decoded == nullptr) return;
    const FullInstruction& full = *decoded;
    const bool marked = reads_marked(step, full, machine);
    if (flow == Instruction::Flow::kPlain) return compute(index, full, marked, machine);

    // A marked pointer that is merely called was chosen elsewhere.
    if (marked && (flow == Instruction::Flow::kBranch || (step.switches && !body_.cases.empty()))) {
      trace_.decides = true;
      branches_.add(index);
      trace_.branches.insert(index);
    }
    if (flow == Instruction::Flow::kCall) return call(step, full, machine);
    if (step.target == Body::kNowhere && step.instruction.operand == Instruction::Operand::kTarget) {
      // Assembly jumps into the middle of a sibling with all its registers.
      const Function* sibling = map_.function_at(step.instruction.value);
      const Registers kept = machine.marked & machine.fresh & ~kFlagsBit;
      if (sibling != nullptr && sibling->start != step.instruction.value && kept != 0) {
        trace_.arguments[step.instruction.value] |= kept;
      }
    }
    if (flow == Instruction::Flow::kJump && step.target == Body::kNowhere && !step.switches) {
      call(step, full, machine);
      leave(machine);
    }
  }

  void query(const Body::Step& step, Machine& machine) {
    const bool is_cpuid = bytes_[step.address - function_.start + step.instruction.length - 1] == '\xa2';

    has_source_ = asks_ = true;
    clobber(is_cpuid ? kCpuidRegisters : kResultRegisters, machine);
    machine.marked |= is_cpuid ? kCpuidRegisters : kResultRegisters;
  }

  static void clobber(Registers registers, Machine& machine) {
    machine.marked &= ~registers;
    machine.fresh &= ~registers;
    for (size_t i = 0; i < kGeneralRegisters; ++i) {
      if (((registers >> i) & 1U) != 0) machine.values[i] = 0;
    }
  }

  void leave(const Machine& machine) {
    // Assembly and Go return more than the two registers of the C ABI.
    const bool any_register = is_helper(function_) && (function_.queries_cpu || !function_.bounded);
    Registers returned = machine.marked & (any_register ? ~kFlagsBit : kResultRegisters);
    if (holds_marked(machine.values[kRax], 1)) returned |= 1U;
    if ((returned & 1U) != 0) trace_.answer.registers |= returned;
  }

  static bool is_helper(const Function& function) { return function.end - function.start <= kHelperBytes; }

  // A detector that users may replace is called through a variable.
  Address detector_in(const Body::Step& step, const ZydisDecodedOperand& operand, const Machine& machine) const {
    Address function = operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? machine.value(operand.reg.value) : 0;
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      function = map_.code().pointer_at(address_of(step, operand.mem, machine));
    }
    return facts_.answers.contains(function) ? function : 0;
  }

  void call(const Body::Step& step, const FullInstruction& full, Machine& machine) {
    Address target = detector_in(step, full.operands[0], machine);
    if (target == 0) target = map_.reference_of(step.instruction, step.address).to;
    const Function* callee = map_.function_at(target);
    Registers passed = machine.marked & machine.fresh & kArgumentRegisters;
    for (size_t i = 0; i < kGeneralRegisters; ++i) {
      const Registers bit = (Registers{1} << i) & machine.fresh & kArgumentRegisters;
      if (bit != 0 && holds_marked(machine.values[i], 1)) passed |= bit;
    }
    if (const auto* symbol = map_.code().symbol_at(target); symbol != nullptr && symbol->name == "memcpy") {
      copy_block(machine, machine.values[kRdx]);
    }
    Registers result = 0;
    if (passed != 0 && callee != nullptr && callee->start == target) {
      trace_.arguments[target] |= passed;
      if (is_helper(*callee)) result = 1;
    }
    if (const auto answer = facts_.answers.find(target); answer != facts_.answers.end()) {
      has_source_ = true;
      asks_ |= callee != nullptr && callee->queries_cpu && is_helper(*callee);
      result |= answer->second.registers;
      if (answer->second.through_pointer) fill_arguments(machine, callee);
    }
    // Other registers are left: a compiler that knows the callee keeps values in them, and any other rewrites them.
    clobber(kResultRegisters | kFlagsBit | result, machine);
    machine.marked |= result;
    machine.fresh = 0;
  }

  void copy_block(const Machine& machine, Address size) {
    constexpr Address kLargestBlock = 4096;
    if (size <= kLargestBlock && holds_marked(machine.values[kRsi], size) && is_variable(machine.values[kRdi])) {
      mark(machine.values[kRdi], size);
    }
  }

  void fill_arguments(const Machine& machine, const Function* callee) {
    bool filled = false;
    for (size_t i = 0; i < kGeneralRegisters; ++i) {
      const Address start = machine.values[i];
      if ((((machine.fresh & kArgumentRegisters) >> i) & 1U) == 0 || !is_variable(start)) continue;
      const auto* symbol = map_.code().symbol_at(start);
      mark(start, symbol != nullptr && symbol->size != 0 ? symbol->address + symbol->size - start : kFilledBytes);
      filled = true;
    }
    if (callee != nullptr) trace_.pointer_is_known.emplace(callee->start, true).first->second &= filled;
    if (filled || callee == nullptr) return;
    // The pointer is our caller's, or the callee writes to our frame, as Go's assembly does.
    if (callee->queries_cpu && is_helper(*callee) && !callee->bounded) mark(kStackTop, kFilledBytes);
    trace_.answer.through_pointer = true;
  }

  bool is_variable(Address address) const {
    const auto* region = map_.code().region_at(address);
    if (region != nullptr) return region->kind == Code::Region::Kind::kVariable;
    // A common symbol of an object counts as an import.
    return on_stack(address) || (address != 0 && map_.code().symbol_at(address) != nullptr);
  }

  void mark(Address start, Address size) {
    if ((on_stack(start) ? stack_ : trace_.variables).add(start, start + size)) again_ = true;
  }

  bool holds_marked(Address start, Address size) {
    if (start == 0) return false;
    if (on_stack(start)) return stack_.overlaps(start, start + size);
    if (!facts_.variables.overlaps(start, start + size)) return trace_.variables.overlaps(start, start + size);
    has_source_ = true;
    return true;
  }

  // 0 if unknown. An index is taken to be 0.
  Address address_of(const Body::Step& step, const ZydisDecodedOperandMem& memory, const Machine& machine) const {
    const auto displacement = static_cast<Address>(memory.disp.value);
    if (memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS) return 0;
    if (memory.base == ZYDIS_REGISTER_RIP) return step.address + step.instruction.length + displacement;
    if (map_.code().fixed_addresses && map_.code().region_at(displacement) != nullptr) return displacement;
    Address base = machine.value(memory.base);
    if (base == 0 && memory.scale == 1) base = machine.value(memory.index);
    return base == 0 || base == kKnownZero ? 0 : base + displacement;
  }

  static bool zeroes(const FullInstruction& full) {
    const auto mnemonic = full.info.mnemonic;
    const auto& operands = full.operands;
    return (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_PXOR || mnemonic == ZYDIS_MNEMONIC_XORPS) &&
           operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
  }

  bool reads_marked(const Body::Step& step, const FullInstruction& full, const Machine& machine) {
    if (zeroes(full) || full.info.mnemonic == ZYDIS_MNEMONIC_POP) return false;
    bool marked = false;
    for (const ZydisDecodedOperand& operand : std::span(full.operands.data(), full.info.operand_count)) {
      const bool is_read = (operand.actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)) != 0;
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_read) {
        const Registers bit = register_bit(operand.reg.value);
        // Shifts and the like may keep the old flags, but their result does not depend on them.
        if (bit != kFlagsBit || full.info.cpu_flags->tested != 0) marked |= (machine.marked & bit) != 0;
      }
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      const bool is_lea = operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN;
      if (!is_read && !is_lea) continue;
      const Address address = address_of(step, operand.mem, machine);
      if ((machine.marked & (register_bit(operand.mem.base) | register_bit(operand.mem.index))) != 0) {
        marked = true;
        trace_.decides |= address != 0 && !on_stack(address);
      }
      if (!is_lea) marked |= holds_marked(address, std::max(operand.size / 8U, 1U));
    }
    return marked;
  }

  // What the instruction puts in its first operand, if that is plain to see.
  Address value_written(const Body::Step& step, const FullInstruction& full, const Machine& machine) const {
    const ZydisDecodedOperand& source = full.operands[1];
    if (zeroes(full)) return kKnownZero;
    if (full.info.mnemonic == ZYDIS_MNEMONIC_LEA) return address_of(step, source.mem, machine);
    if (full.info.mnemonic == ZYDIS_MNEMONIC_ADD) {
      // Unoptimised code indexes an array this way.
      const Address own =
          full.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER ? machine.value(full.operands[0].reg.value) : 0;
      const Address other = source.type == ZYDIS_OPERAND_TYPE_REGISTER ? machine.value(source.reg.value) : 0;
      return map_.code().region_at(own) != nullptr ? own : map_.code().region_at(other) != nullptr ? other : 0;
    }
    if (full.info.mnemonic != ZYDIS_MNEMONIC_MOV) return 0;
    if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return source.imm.value.u == 0 ? kKnownZero : source.imm.value.u;
    if (source.type == ZYDIS_OPERAND_TYPE_REGISTER) return machine.value(source.reg.value);
    const Reference reference = map_.reference_of(step.instruction, step.address);
    return step.instruction.operand == Instruction::Operand::kMemory && reference.kind == Reference::Kind::kAddress
               ? reference.to
               : detector_in(step, source, machine);
  }

  // `if (ecx & bit) features |= kAvx` hands on a result of cpuid without copying it.
  bool sets_constant(const FullInstruction& full) const {
    const auto mnemonic = full.info.mnemonic;
    const bool immediate = full.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    return zeroes(full) || (immediate && (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_OR ||
                                          mnemonic == ZYDIS_MNEMONIC_BTS));
  }

  void compute(size_t index, const FullInstruction& full, bool marked, Machine& machine) {
    const Body::Step& step = body_.steps[index];
    const auto category = full.info.meta.category;
    if (category == ZYDIS_CATEGORY_PUSH) return;
    if (full.info.mnemonic == ZYDIS_MNEMONIC_MOVSQ) copy_block(machine, machine.values[kRcx] * sizeof(Address));
    // A product is the size of a cache or a count of cores, and says nothing of the instructions.
    if (multiplies(full.info.mnemonic)) marked = false;
    if (marked && category == ZYDIS_CATEGORY_CMOV) trace_.decides = true;
    const bool implied = (branches_.is_outcome(index) || (asks_ && branches_.is_guarded(index))) && sets_constant(full);
    const Address value = value_written(step, full, machine);
    const Machine before = machine;
    for (const ZydisDecodedOperand& operand : std::span(full.operands.data(), full.info.operand_count)) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && (marked || implied)) {
        store(address_of(step, operand.mem, before), operand, marked);
      }
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
      const Registers bit = register_bit(operand.reg.value);
      clobber(bit, machine);
      machine.fresh |= bit;
      if (marked || (implied && bit != kFlagsBit)) machine.marked |= bit;
      // A constant that is passed on is the callee's ordinary input.
      if (!marked && implied) machine.fresh &= ~bit;
      const auto slot = static_cast<size_t>(register_index(operand.reg.value));
      if (operand.id == 0 && slot < kGeneralRegisters) machine.values[slot] = value;
    }
  }

  void store(Address address, const ZydisDecodedOperand& operand, bool copied) {
    const Address size = operand.mem.index != ZYDIS_REGISTER_NONE ? kFilledBytes : std::max(operand.size / 8U, 1U);
    if (is_variable(address)) {
      mark(address, size);
      // Go returns results on the stack.
      if (on_stack(address) && address > kStackTop && !function_.bounded && function_.queries_cpu) {
        trace_.answer.through_pointer = true;
      }
    } else if (copied || function_.queries_cpu) {
      trace_.answer.through_pointer = true;
      trace_.stores_in_structure |= operand.mem.disp.value != 0;
    }
  }

  const CodeMap& map_;
  const Function& function_;
  const Body& body_;
  const CpuFacts& facts_;
  const std::string_view bytes_;
  CpuTrace trace_;
  Ranges stack_;
  CheckedBranches branches_{body_};
  bool has_source_ = false;
  bool has_arguments_ = false;
  bool asks_ = false;  // it runs cpuid, itself or through a wrapper
  bool again_ = true;
};

}  // namespace

CpuTrace trace_cpu_facts(const CodeMap& map, const Function& function, const Body& body, const CpuFacts& facts) {
  return Tracer(map, function, body, facts).run();
}

}  // namespace bld::isa
