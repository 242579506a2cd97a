#pragma once

#include <map>
#include "isa/decoder.hpp"

namespace bld::isa {

// The instructions of one function that a level does not have.
struct Excess {
  enum class Verdict {
    kUnguarded,
    kWrongCheck,  // a check of the CPU sends one there that lacks them
    kMaybeData,
    kUntracedBranch,
    kUnused,
    kNamed,
    kGoAssembly,
    kTable,
    kCpuCheck,
    kIfunc,
    kVectorAbi,
    kData,
  };

  Verdict verdict = Verdict::kUnguarded;
  Address function = 0;
  Address via = 0;     // the function through which it is reached, or the one that guards it; 0 if none
  Features needs = 0;  // beyond the level
  size_t count = 0;
  std::string example;  // an instruction that needs the highest level
  Features example_needs = 0;
  bool in_bare_code = false;  // like most of its file, it has neither a symbol nor an unwind entry

  bool proved = false;   // no model CPU that lacks them can get there
  bool always = false;   // it fails whenever the file is started or loaded
  std::string_view cpu;  // on which it fails, if not on the level's oldest

  bool fails() const { return verdict <= Verdict::kWrongCheck; }
};

using Verdict = Excess::Verdict;

// Functions by name, with what each needs beyond the level.
using HighSymbols = std::map<std::string, Features, std::less<>>;

struct Scan {
  std::vector<Excess> excesses;  // in the order of their addresses
  // What another file must not call unguarded.
  HighSymbols exports;
};

// A use of one of `imports` counts as a function of the file that needs as much.
Scan scan_code(const Code& code, Features allowed, Decoder& decoder, const HighSymbols& imports = {});

}  // namespace bld::isa
