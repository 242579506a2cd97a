#pragma once

#include "isa/code_map.hpp"
#include "isa/model_cpu.hpp"
#include "isa/path_state.hpp"

namespace bld::isa {

// -1 for all but the general registers.
int general_index(ZydisRegister name);
// Those in which the C ABI passes arguments.
constexpr std::array<size_t, 6> kPassedRegisters{7, 6, 2, 1, 8, 9};

// Carries out one instruction on a PathState. Calls and jumps are left to its user.
class StepExecutor {
 public:
  // Is told what leaves the state.
  struct Listener {
    // A value has gone where we do not follow it.
    std::function<void(PathState&, const Value&)> lose;
    std::function<void(PathState&, const PathState::Cell&)> drop;
    // Through that pointer, and with no idea of what is there.
    std::function<void(PathState&, const Value&)> read_variable;
  };

  // The references outlive it.
  StepExecutor(const CodeMap& map, const ModelCpu& cpu, const Listener& listener, PathState& state, Address address,
               const Instruction& instruction, const FullInstruction& full);

  void execute();
  // Of a call or an indirect jump.
  Value target() { return read(0); }
  // The place in memory that it reads, if that is known.
  std::optional<PathState::Cell> source() const;

 private:
  const ZydisDecodedOperand& operand(size_t index) const { return full_.operands[index]; }
  Value constant(std::uint64_t bits) const;
  Value read_register(ZydisRegister name) const;
  void write_register(ZydisRegister name, const Value& value);
  Value address_of(const ZydisDecodedOperand& memory) const;
  void lose_address(const ZydisDecodedOperand& memory);
  Value load(const Value& address, unsigned size);
  void store(const Value& address, unsigned size, const Value& value);
  Value read(size_t index);
  void write(size_t index, const Value& value);
  void query_cpu();
  void choose();
  bool compute();
  void forget();

  const CodeMap& map_;
  const ModelCpu& cpu_;
  const Listener& listener_;
  PathState& state_;
  Address next_;
  const FullInstruction& full_;
  Reference reference_;
  unsigned width_;
};

}  // namespace bld::isa
