#include "builder/old_cpu.hpp"

#include <fmt/format.h>

#include <cstring>

#include "audit/code_files.hpp"
#include "elf/info.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"
#include "isa/model_cpu.hpp"
#include "os/files.hpp"
#include "store/store.hpp"

namespace bld::builder {
namespace {

// See programs/emulator.
void copy_unmatched(const fs::path& from, const fs::path& to) {
  std::string bytes = os::read_file(from);
  bytes.at(15) = 1;
  os::write_file(to, bytes, 0755);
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
  const std::string_view model = isa::emulated_cpu(parse_level(level));
  emulated_ = !model.empty();
  name_ = emulated_ ? std::string(model.substr(0, model.find_first_of(",-"))) : isa::this_cpu().name;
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
  copy_unmatched(*qemu, folder_ / "qemu");
  copy_unmatched(settings.libexec / "bld-emulator", folder_ / "emulator");
  os::copy_tree(settings.libexec / "bld-trap.so", folder_ / "trap.so");
  os::write_file(folder_ / "cpu", model);
  for (const char* name : {"binfmt", "traps"}) fs::create_directory(folder_ / name);

  // Only an emulated program has that variable.
  Strings probe = prefix();
  append(probe, {"/bin/bash", "-c", "[[ $BLD_TRAPS ]]"});
  if (const os::Result result = os::run(sandbox::wrap(box, probe)); !result.ok()) {
    obstacle_ = fmt::format("no CPU can be emulated here: {}", trim(result.err));
  }
}

Strings OldCpu::prefix() const { return emulated_ ? Strings{seen_folder_ / "emulator", "--enter"} : Strings{}; }

std::vector<os::Access> OldCpu::accesses() const {
  return os::decode_accesses(fs::exists(folder_ / "accesses") ? os::read_file(folder_ / "accesses") : "");
}

std::vector<Finding> OldCpu::crashes(const std::function<fs::path(const fs::path&)>& on_host,
                                     std::string_view output) const {
  constexpr size_t kCodeAt = 8;
  constexpr size_t kMapsAt = 24;
  std::vector<Finding> findings;
  isa::Decoder decoder;
  const std::vector<fs::path> traps = store::entries_of(folder_ / "traps");
  for (const fs::path& trap : traps) {
    const std::string record = fs::is_regular_file(fs::symlink_status(trap)) ? os::read_file(trap) : "";
    if (record.size() < kMapsAt) continue;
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
  if (traps.empty() && has_text(output, "uncaught target signal 4 ")) {
    findings.push_back({Finding::Severity::kError, "old-cpu", "",
                        fmt::format("illegal instruction (SIGILL) on {}, in a program that is static or handles that "
                                    "signal, and so tells no place",
                                    name_)});
  }
  return findings;
}

}  // namespace bld::builder
