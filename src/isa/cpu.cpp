#include "isa/cpu.hpp"

#include <cpuid.h>

#include "isa/cpu_features.hpp"

namespace bld::isa {
namespace {

struct CpuidLeaf {
  unsigned a = 0, b = 0, c = 0, d = 0;

  explicit CpuidLeaf(unsigned leaf) { __get_cpuid(leaf, &a, &b, &c, &d); }
};

std::string register_text(std::initializer_list<unsigned> registers) {
  std::string text;
  for (unsigned value : registers) {
    for (; (value & 0xffU) != 0; value >>= 8U) text += static_cast<char>(value & 0xffU);
  }
  return text;
}

}  // namespace

Cpu this_cpu() {
  Cpu cpu;
  const CpuidLeaf vendor(0);
  cpu.vendor = register_text({vendor.b, vendor.d, vendor.c});
  for (unsigned leaf = 0x80000002; leaf <= 0x80000004; ++leaf) {
    const CpuidLeaf part(leaf);
    cpu.name += register_text({part.a, part.b, part.c, part.d});
  }
  cpu.name = std::string(trim(cpu.name));

  const unsigned signature = CpuidLeaf(1).a;
  cpu.family = (signature >> 8U) & 15U;
  cpu.model = (signature >> 4U) & 15U;
  if (cpu.family >= 6) cpu.model |= (signature >> 12U) & 0xf0U;
  if (cpu.family == 15) cpu.family += (signature >> 20U) & 0xffU;

  for (const Level& level : kLevels) {
    if (can_run(level.name)) cpu.levels.emplace_back(level.name);
  }
  return cpu;
}

bool can_run(std::string_view level) {
  const Level* known = find_level(level);
  return known != nullptr && known->runs_on(cpu_features());
}

}  // namespace bld::isa
