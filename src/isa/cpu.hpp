#pragma once

#include "base/text.hpp"

namespace bld::isa {

struct Cpu {
  std::string vendor;  // "GenuineIntel"
  std::string name;    // the brand string
  unsigned family = 0;
  unsigned model = 0;
  Strings levels;  // those that it runs, from the lowest up
};

Cpu this_cpu();
// Another machine's levels all run under qemu, if that is installed.
bool can_run(std::string_view level);

// What --level names. "best" is the highest of `offered` that this CPU runs, and an empty text stays empty.
std::string chosen_level(const std::string& text, const Strings& offered);

}  // namespace bld::isa
