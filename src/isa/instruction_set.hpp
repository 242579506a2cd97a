#pragma once

#include "isa/scan.hpp"

namespace bld::isa {

// A CPU that qemu can play.
struct EmulatedCpu {
  std::string name;
  std::string option;   // for -cpu
  std::string cpuinfo;  // what /proc/cpuinfo says of one processor, without its number
};

// What the audit must know of a machine's code, and of the compilers' flags that shape it. Safe between threads.
class InstructionSet {
 public:
  virtual ~InstructionSet() = default;

  // All that code compiled with the level's -march may use.
  virtual Features allowed_at(const Level& level) const = 0;
  // Of a call's options, the one that names its CPU. Empty if none does.
  virtual std::string cpu_option(const Strings& options) const = 0;
  // By the value of that option. Nothing for "native" and for a CPU that we do not know.
  virtual std::optional<Features> enabled_by_cpu(std::string_view value) const = 0;
  // What the further options turn on and off, whatever the CPU is.
  virtual std::pair<Features, Features> switched_by(const Strings& options) const = 0;
  // Those that a compiler uses for plain source code. The others appear only where the source names them.
  virtual Features emitted_unasked() const = 0;
  // Without one of these a variant is not worth its name. Turning off another one is a choice.
  virtual Features vector_steps() const = 0;
  virtual Strings names_of(Features features) const = 0;

  // A use of one of `imports` counts as a function of the file that needs as much.
  virtual Scan scan(const Code& code, Features allowed, OtherMeans means, const HighSymbols& imports) const = 0;
  // The instruction with which `bytes` begin, for a message. Empty if it needs no extension.
  virtual std::string describe(std::string_view bytes, Address address) const = 0;
  // The fused multiply-add instructions. They round once where the two of an older CPU round twice.
  virtual size_t count_fused(const Code::Region& region) const = 0;

  // The oldest one that has the level. Nothing if qemu has none.
  virtual std::optional<EmulatedCpu> emulated_cpu(const Level& level) const = 0;

 protected:
  static std::string last_starting_with(const Strings& options, std::string_view start);
};

const InstructionSet& x86_instructions();
const InstructionSet& arm_instructions();
inline const InstructionSet& instructions_of(const Level& level) {
  return level.machine == kArm ? arm_instructions() : x86_instructions();
}

// In these three, `level` only tells the machine.
// "AVX, AVX2"; with many, the first few and a count.
std::string extension_names(const Level& level, Features features);
// The lowest level that has them all, one that the loader knows if possible; null if none has.
const Level* level_needed(const Level& level, Features features);
// Orders by that level, with none as the highest.
size_t level_rank(const Level& level, Features features);

size_t count_fused_instructions(const fs::path& file, const Level& level);

}  // namespace bld::isa
