#include <fmt/format.h>

#include "isa/decoder.hpp"
#include "isa/extensions.hpp"
#include "isa/instruction_set.hpp"

namespace bld::isa {
namespace {

struct QemuModel {
  Features features;
  std::string_view option;
  // For /proc/cpuinfo. Each has the flags of those before it too.
  std::string_view vendor, family, model, flags;
};

constexpr std::array<QemuModel, 4> kQemuModels{{
    {0, "qemu64,-sse3,-cx16,-lahf-lm", "AuthenticAMD", "15", "107",
     "fpu de pse tsc msr pae mce cx8 apic sep mtrr pge mca cmov pat pse36 clflush mmx fxsr sse sse2 syscall nx lm"},
    {feature::kV2, "Nehalem", "GenuineIntel", "6", "26", "pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm"},
    {find_level("sandybridge")->features, "SandyBridge", "GenuineIntel", "6", "42",
     "rdtscp pclmulqdq aes xsave avx xsaveopt"},
    {feature::kHaswell, "Haswell-noTSX", "GenuineIntel", "6", "60",
     "fma movbe f16c rdrand abm fsgsbase bmi1 avx2 bmi2 erms"},
}};

Decoder& decoder_of_thread() {
  thread_local Decoder decoder;
  return decoder;
}

class X86Instructions final : public InstructionSet {
  Features allowed_at(const Level& level) const override { return isa::allowed_at(level); }
  std::optional<Features> enabled_by_cpu(std::string_view value) const override { return enabled_by_march(value); }
  Features emitted_unasked() const override { return isa::emitted_unasked(); }
  Strings names_of(Features features) const override { return names_of_extensions(features); }

  Features vector_steps() const override {
    return feature::kSSE4_2 | feature::kAVX | feature::kAVX2 | feature::kAVX512F;
  }

  std::string cpu_option(const Strings& options) const override { return last_starting_with(options, "-march="); }

  std::pair<Features, Features> switched_by(const Strings& options) const override {
    Features on = 0;
    Features off = 0;
    for (const std::string_view option : options) {
      const Features enabled = option.starts_with("-m") ? enabled_by_flag(option.substr(2)) : 0;
      on |= enabled;
      off = (off & ~enabled) | (option.starts_with("-mno-") ? disabled_by_flag(option.substr(5)) : 0);
    }
    // POPCNT comes with SSE4.2 only if that stays on.
    if ((off & feature::kSSE4_2) != 0 && !contains(options, "-mpopcnt") && !contains(options, "-mabm"))
      on &= ~feature::kPOPCNT;
    return {on, off};
  }

  Scan scan(const Code& code, Features allowed, OtherMeans means, const HighSymbols& imports) const override {
    return scan_x86_code(code, allowed, decoder_of_thread(), means, imports);
  }

  std::string describe(std::string_view bytes, Address address) const override {
    return decoder_of_thread().decode(bytes, address).needs != 0 ? decoder_of_thread().text(bytes, address) : "";
  }

  size_t count_fused(const Code::Region& region) const override {
    Decoder& decoder = decoder_of_thread();
    size_t count = 0;
    for (size_t at = 0; at < region.bytes.size();) {
      const Instruction next = decoder.decode(region.bytes.substr(at), region.start + at);
      // AVX-512 has its own, with no feature that is theirs alone.
      if ((next.needs & (feature::kFMA | feature::kAVX512F)) != 0) {
        const std::string text = decoder.text(region.bytes.substr(at), region.start + at);
        if (text.starts_with("vfm") || text.starts_with("vfnm")) ++count;
      }
      at += next.length;
    }
    return count;
  }

  std::optional<EmulatedCpu> emulated_cpu(const Level& level) const override {
    Strings flags;
    for (const QemuModel& cpu : kQemuModels) {
      flags.emplace_back(cpu.flags);
      if (!level.runs_on(cpu.features)) continue;
      const std::string name(cpu.option.substr(0, cpu.option.find_first_of(",-")));
      // With the check, qemu would print a warning for each system feature that it lacks.
      return EmulatedCpu{
          name, fmt::format("{},check=off", cpu.option),
          fmt::format("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nmodel name\t: {}\nflags\t\t: {}\n", cpu.vendor,
                      cpu.family, cpu.model, name, join(flags, " "))};
    }
    return std::nullopt;
  }
};

}  // namespace

const InstructionSet& x86_instructions() {
  static const X86Instructions set;
  return set;
}

}  // namespace bld::isa
