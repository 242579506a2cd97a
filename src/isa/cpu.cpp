#include "isa/cpu.hpp"

#include <fmt/format.h>

#include "isa/cpu_features.hpp"
#include "isa/level.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::isa {
namespace {

#ifdef __aarch64__

// The kernel answers for the register. Its fields are those of /proc/cpuinfo: implementer, architecture and part.
Cpu identify_cpu() {
  std::uint64_t id = 0;
  if ((::getauxval(AT_HWCAP) & HWCAP_CPUID) != 0) __asm__ volatile("mrs %0, midr_el1" : "=r"(id));
  const auto part = static_cast<unsigned>(id >> 4U & 0xfffU);
  return {fmt::format("{:#x}", id >> 24U & 0xffU), fmt::format("part {:#x}", part), 8, part};
}

#else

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

Cpu identify_cpu() {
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
  return cpu;
}

#endif

}  // namespace

Cpu this_cpu() {
  Cpu cpu = identify_cpu();
  for (const Level& level : kLevels) {
    if (runs_natively(level)) cpu.levels.emplace_back(level.name);
  }
  return cpu;
}

std::string chosen_level(const std::string& text, const Strings& offered) {
  if (to_lower(trim(text)) != "best") return text.empty() ? text : std::string(parse_level(text).name);
  const Strings levels = parse_levels(offered.empty() ? words(kThisMachine.levels) : offered);
  const auto best = std::find_if(levels.rbegin(), levels.rend(), can_run);
  return best != levels.rend() ? *best : levels.front();
}

bool can_run(std::string_view level) {
  const Level* known = find_level(level);
  if (known == nullptr) return false;
  return known->machine == kThisMachine ? runs_natively(*known) : sandbox::find_qemu(known->machine).has_value();
}

}  // namespace bld::isa
