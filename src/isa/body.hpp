#pragma once

#include "isa/code_map.hpp"

namespace bld::isa {

// The instructions of one function that control can reach, and the ways between them. Data inside it is left out.
struct Body {
  static constexpr size_t kNowhere = SIZE_MAX;

  struct Step {
    Address address = 0;
    Instruction instruction;
    size_t next = kNowhere;
    size_t target = kNowhere;
    bool switches = false;  // it leads to any of `cases`
    bool joins = false;     // more than the step before leads here
  };

  std::vector<Step> steps;           // by address; the first is the function's start
  std::vector<size_t> cases;         // of its jump tables
  std::vector<size_t> side_entries;  // landing pads, and where other functions jump in
  bool jumps_anywhere = false;       // it takes the address of a label, and so may compute any other
  bool plausible = true;             // every path is made of ordinary instructions

  size_t find(Address address) const;
  // The steps that every way out of the function passes after `start`, in order. A call that never returns is a way
  // out.
  std::vector<size_t> unavoidable_after(size_t start) const;
};

Body read_body(const CodeMap& map, const Function& function);

}  // namespace bld::isa
