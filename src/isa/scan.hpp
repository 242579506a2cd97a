#pragma once

#include <map>
#include <utility>

#include "isa/code.hpp"

namespace bld::isa {

// The instructions of one function that a level does not have.
struct Excess {
  enum class Verdict {
    kUnguarded,
    kWrongCheck,  // a check of the CPU sends one there that lacks them
    kRareCpu,     // they would fail only on a CPU that few have
    kNeverAsks,   // the file has no means to learn what the CPU has
    kUndecided,   // a way leads there, but the CPU may decide whether it is taken
    kMaybeData,
    kUnused,
    kCountsZeros,  // tzcnt, which is harmless unless the compiler has relied on BMI1
    kCpuCheck,
    kIfunc,
    kVectorAbi,
    kData,
    kOutlineAtomic,  // the compiler's own helper, which asks the kernel first
  };

  Verdict verdict = Verdict::kUnguarded;
  Address function = 0;
  Address via = 0;     // the function through which it is reached, or the one that guards it; 0 if none
  Features needs = 0;  // beyond the level
  size_t count = 0;
  std::string example;  // an instruction that needs the highest level
  Features example_needs = 0;
  bool in_bare_code = false;  // like most of its file, it has neither a symbol nor an unwind entry

  bool proved = false;  // no model CPU that lacks them can get there
  bool sure = false;    // a call of the function runs them, as far as the CPU is concerned
  bool always = false;  // it fails whenever the file is started or loaded
  std::string cpu;      // on which it fails, if not on the level's oldest

  bool fails() const { return verdict <= Verdict::kWrongCheck; }
};

using Verdict = Excess::Verdict;

// What a call of a function needs beyond the level.
struct Needs {
  Features possible = 0;
  Features sure = 0;  // those of them to which no test of the CPU can bar the way

  // False if it had them all.
  bool add(const Needs& more) {
    const Needs old = std::exchange(*this, {possible | more.possible, sure | more.sure});
    return old.possible != possible || old.sure != sure;
  }
};

using HighSymbols = std::map<std::string, Needs, std::less<>>;

struct Scan {
  std::vector<Excess> excesses;  // in the order of their addresses
  std::vector<Excess> counting;  // the other functions with tzcnt, if the level lacks BMI1
  // What another file must not call unguarded.
  HighSymbols exports;
};

// Whether a file learns about the CPU in other ways than by cpuid.
enum class OtherMeans { kNone, kPossible, kUsed };

class Decoder;
Scan scan_x86_code(const Code& code, Features allowed, Decoder& decoder, OtherMeans means, const HighSymbols& imports);

}  // namespace bld::isa
