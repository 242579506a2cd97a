#include <fmt/format.h>
#include <cstring>
#include "audit/code_files.hpp"
#include "builder/check.hpp"
#include "elf/info.hpp"
#include "isa/cpu.hpp"
#include "isa/instruction_set.hpp"
#include "isa/level.hpp"
#include "model/plan.hpp"
#include "os/files.hpp"

namespace bld::builder {
namespace {

// With as many processors as this machine has, each of which is that CPU.
std::string cpuinfo_of(const isa::EmulatedCpu& cpu, bool is_foreign) {
  std::map<std::string, std::string> own_lines;
  for (const std::string& line : lines(cpu.cpuinfo)) own_lines[std::string(trim(split(line, ':')[0]))] = line;
  std::string text;
  for (const std::string& line : lines(os::read_file("/proc/cpuinfo"))) {
    const std::string key(trim(split(line, ':')[0]));
    if (!is_foreign) text += (own_lines.contains(key) ? own_lines.at(key) : line) + "\n";
    if (is_foreign && key == "processor") text += line + "\n" + cpu.cpuinfo + "\n";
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

std::string function_at(const fs::path& file, const bld::Machine& machine, isa::Address address, isa::Address base) {
  const std::optional<isa::Code> code = isa::load_code(file, machine);
  if (!code || !code->fixed_addresses) address -= base;
  const auto* symbol = code ? code->symbol_at(address) : nullptr;
  return symbol != nullptr ? audit::demangled(std::string(symbol->name)) : fmt::format("code at {:#x}", address);
}

}  // namespace

OldCpu::OldCpu(const BuildSettings& settings, const std::string& level, const sandbox::Box& box, fs::path folder,
               fs::path seen_folder)
    : level_(parse_level(level)), folder_(std::move(folder)), seen_folder_(std::move(seen_folder)) {
  const std::optional<isa::EmulatedCpu> cpu = isa::instructions_of(level_).emulated_cpu(level_);
  const bool is_foreign = level_.machine != kThisMachine;
  emulated_ = cpu.has_value();
  name_ = cpu ? cpu->name : isa::this_cpu().name;
  if (!cpu) {
    if (is_foreign || !isa::can_run(level)) obstacle_ = "neither this machine nor qemu can run " + level;
    return;
  }
  const std::optional<fs::path> qemu = sandbox::find_qemu(level_.machine);
  if (!qemu) {
    obstacle_ = fmt::format("there is no qemu-{} in PATH; install the package qemu-user", level_.machine.name);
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
  os::copy_tree(helper_for(level_.machine, settings.libexec / "bld-trap.so"), folder_ / "trap.so");
  os::write_file(folder_ / "cpu", cpu->option);
  os::write_file(folder_ / "cpuinfo", cpuinfo_of(*cpu, is_foreign));
  if (is_foreign) os::write_file(folder_ / "foreign", "");

  // Only an emulated program has that variable.
  const Strings probe = concat(prefix(), {"/bin/bash", "-c", "[[ $BLD_TRAPS ]]"});
  if (const os::Result result = os::run(sandbox::wrap(box, probe)); !result.ok()) {
    obstacle_ = fmt::format("no CPU can be emulated here: {}",
                            result.err.empty() ? "this machine denies ptrace" : trim(result.err));
  }
}

Strings OldCpu::prefix() const { return emulated_ ? Strings{seen_folder_ / "emulator", "--enter"} : Strings{}; }

// The command could have put anything there.
std::string OldCpu::record(const fs::path& name) const {
  return os::is_real_file(folder_ / name) ? os::read_file(folder_ / name) : "";
}

std::vector<os::Access> OldCpu::accesses() const { return os::decode_accesses(record("accesses")); }

std::vector<Finding> OldCpu::crashes(const std::function<fs::path(const fs::path&)>& on_host) const {
  constexpr size_t kCodeAt = 8;
  constexpr size_t kMapsAt = 24;
  std::vector<Finding> findings;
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
    const std::string instruction = isa::instructions_of(level_).describe(code, address);
    if (instruction.empty() || (in_file && file.empty())) continue;
    const std::string function =
        in_file ? function_at(file, level_.machine, address, base) : "code that was made at run time";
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
