#pragma once

#include "isa/decoder.hpp"

namespace bld::isa {

// The instructions of one function that a level does not have.
struct Excess {
  enum class Verdict {
    kUnguarded,
    kWrongCheck,  // behind a check that cannot have asked for them
    kMaybeData,
    kUntracedBranch,
    kUnused,
    kGoAssembly,
    kTable,
    kCpuCheck,
    kIfunc,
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

  bool fails() const { return verdict <= Verdict::kWrongCheck; }
};

using Verdict = Excess::Verdict;

// In the order of their addresses.
std::vector<Excess> scan_code(const Code& code, Features allowed, Decoder& decoder);

}  // namespace bld::isa
