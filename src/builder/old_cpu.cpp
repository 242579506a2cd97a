#include "builder/old_cpu.hpp"

#include <fmt/format.h>

#include <cstring>

#include "audit/code_files.hpp"
#include "elf/info.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"
#include "os/files.hpp"

namespace bld::builder {
namespace {

struct EmulatedCpu {
  Features features;
  std::string_view option;  // of qemu's -cpu
  // For /proc/cpuinfo. Each has the flags of those before it too.
  std::string_view vendor, family, model, flags;
};

constexpr std::array<EmulatedCpu, 4> kEmulatedCpus{{
    {0, "qemu64,-sse3,-cx16,-lahf-lm", "AuthenticAMD", "15", "107",
     "fpu de pse tsc msr pae mce cx8 apic sep mtrr pge mca cmov pat pse36 clflush mmx fxsr sse sse2 syscall nx lm"},
    {feature::kV2, "Nehalem", "GenuineIntel", "6", "26", "pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm"},
    {find_level("sandybridge")->features, "SandyBridge", "GenuineIntel", "6", "42",
     "rdtscp pclmulqdq aes xsave avx xsaveopt"},
    {feature::kHaswell, "Haswell-noTSX", "GenuineIntel", "6", "60",
     "fma movbe f16c rdrand abm fsgsbase bmi1 avx2 bmi2 erms"},
}};

// This machine's file, with as many processors, each of which is that CPU.
std::string cpuinfo_of(const EmulatedCpu* cpu, const std::string& name) {
  Strings flags;
  for (const EmulatedCpu* older = kEmulatedCpus.data(); older <= cpu; ++older) flags.emplace_back(older->flags);
  const std::string all = join(flags, " ");
  const std::map<std::string_view, std::string_view> values{{"vendor_id", cpu->vendor},
                                                            {"cpu family", cpu->family},
                                                            {"model", cpu->model},
                                                            {"model name", name},
                                                            {"flags", all}};
  std::string text;
  for (const std::string& line : lines(os::read_file("/proc/cpuinfo"))) {
    const std::string key = line.substr(0, line.find(':'));
    const auto value = values.find(trim(key));
    text += value != values.end() ? fmt::format("{}: {}\n", key, value->second) : line + "\n";
  }
  return text;
}

// The file that is mapped there, and where its first byte is. No file for code that was made at run time.
std::pair<fs::path, isa::Address> mapping_of(isa::Address address, std::string_view maps) {
  std::map<std::string, isa::Address> starts;
  for (const auto& line : lines(maps)) {
    char* rest = nullptr;
    const isa::Address start = std::strtoull(line.c_str(), &rest, 16);
    const std::string path = line.substr(std::min(line.find('/'), line.size()));
    starts.emplace(path, start);
    if (*rest == '-' && address >= start && address < std::strtoull(rest + 1, nullptr, 16))
      return {path, starts.at(path)};
  }
  return {};
}

std::string function_at(const fs::path& file, isa::Address address, isa::Address base) {
  const std::optional<isa::Code> code = isa::load_code(file);
  if (!code || !code->fixed_addresses) address -= base;
  const auto* symbol = code ? code->symbol_at(address) : nullptr;
  return symbol != nullptr ? audit::demangled(std::string(symbol->name)) : fmt::format("code at {:#x}", address);
}

}  // namespace

OldCpu::OldCpu(const BuildSettings& settings, const std::string& level, const sandbox::Box& box, fs::path folder,
               fs::path seen_folder)
    : folder_(std::move(folder)), seen_folder_(std::move(seen_folder)) {
  const auto* cpu =
      std::ranges::find_if(kEmulatedCpus, [&](auto& next) { return parse_level(level).runs_on(next.features); });
  emulated_ = cpu != kEmulatedCpus.end();
  name_ = emulated_ ? std::string(cpu->option.substr(0, cpu->option.find_first_of(",-"))) : isa::this_cpu().name;
  if (!emulated_) {
    if (!isa::can_run(level)) obstacle_ = "neither this machine nor qemu can run " + level;
    return;
  }
  std::optional<fs::path> qemu = os::find_program("qemu-x86_64-static");
  if (!qemu) qemu = os::find_program("qemu-x86_64");
  if (!qemu) {
    obstacle_ = "there is no qemu-x86_64 in PATH; install the package qemu-user";
    return;
  }
  if (!settings.image.folder.empty() && !elf::inspect(*qemu).value_or(elf::Info()).needed.empty()) {
    obstacle_ = "only a static qemu runs in an image; install the package qemu-user-static";
    return;
  }
  os::remove_tree(folder_);
  // See programs/emulator.
  fs::create_directories(folder_ / "traps");
  os::copy_tree(fs::canonical(*qemu), folder_ / "qemu");
  os::copy_tree(settings.libexec / "bld-emulator", folder_ / "emulator");
  os::copy_tree(settings.libexec / "bld-trap.so", folder_ / "trap.so");
  // With the check, qemu would print a warning for each system feature that it lacks.
  os::write_file(folder_ / "cpu", std::string(cpu->option) + ",check=off");
  os::write_file(folder_ / "cpuinfo", cpuinfo_of(cpu, name_));

  // Only an emulated program has that variable.
  Strings probe = prefix();
  append(probe, {"/bin/bash", "-c", "[[ $BLD_TRAPS ]]"});
  if (const os::Result result = os::run(sandbox::wrap(box, probe)); !result.ok()) {
    obstacle_ = fmt::format("no CPU can be emulated here: {}",
                            result.err.empty() ? "this machine denies ptrace" : trim(result.err));
  }
}

Strings OldCpu::prefix() const { return emulated_ ? Strings{seen_folder_ / "emulator", "--enter"} : Strings{}; }

// The command could have put anything there.
std::string OldCpu::record(const fs::path& name) const {
  return fs::is_regular_file(fs::symlink_status(folder_ / name)) ? os::read_file(folder_ / name) : "";
}

std::vector<os::Access> OldCpu::accesses() const { return os::decode_accesses(record("accesses")); }

std::vector<Finding> OldCpu::crashes(const std::function<fs::path(const fs::path&)>& on_host) const {
  constexpr size_t kCodeAt = 8;
  constexpr size_t kMapsAt = 24;
  std::vector<Finding> findings;
  isa::Decoder decoder;
  const Strings fields = split(record("crashes"), '\0');
  for (size_t i = 0; i + 2 < fields.size(); i += 3) {
    const fs::path program = fields[i + 1];
    // A program of the package has started it as a trial, and %check has passed.
    if (!fields[i + 2].empty() && !on_host(fields[i + 2]).empty()) continue;
    const std::string record = this->record("traps" / fs::path(fields[i]).filename());
    if (record.size() < kMapsAt) {
      if (program.empty() || on_host(program).empty()) continue;
      add_unique(findings,
                 Finding{Finding::Severity::kError, "old-cpu", program.filename(),
                         fmt::format("illegal instruction (SIGILL) on {}; a static program tells no place", name_)});
      continue;
    }
    isa::Address address = 0;
    std::memcpy(&address, record.data(), sizeof address);
    const std::string_view code = std::string_view(record).substr(kCodeAt, kMapsAt - kCodeAt);
    const auto [seen, base] = mapping_of(address, std::string_view(record).substr(kMapsAt));
    const bool in_file = !seen.empty() && !seen.native().ends_with("(deleted)");
    const fs::path file = in_file ? on_host(seen) : "";
    // A program may end itself with an instruction that no CPU has.
    if (decoder.decode(code, address).needs == 0 || (in_file && file.empty())) continue;
    const std::string function = in_file ? function_at(file, address, base) : "code that was made at run time";
    const std::string instruction = decoder.text(code, address);
    add_unique(findings,
               Finding{Finding::Severity::kError,
                       "old-cpu",
                       in_file ? seen.filename() : "",
                       fmt::format("illegal instruction (SIGILL) on {}: {} holds '{}'", name_, function, instruction),
                       {{"function", function}, {"instruction", instruction}}});
  }
  return findings;
}

}  // namespace bld::builder
