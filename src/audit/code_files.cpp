#include "audit/code_files.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <atomic>
#include <future>

#include "audit/hwcaps.hpp"
#include "audit/packed_files.hpp"
#include "audit/tree_files.hpp"
#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "gpu/kind.hpp"
#include "isa/instruction_set.hpp"
#include "os/interrupt.hpp"

namespace bld::audit {
namespace {

std::string_view symbol_name(const isa::Code& code, isa::Address address) {
  const auto* symbol = code.symbol_at(address);
  return symbol != nullptr ? symbol->name : "";
}

std::string readable_name(const isa::Code& code, isa::Address address) {
  std::string name(symbol_name(code, address));
  if (name.empty()) {
    const auto* region = code.region_at(address);
    const bool in_member = region != nullptr && !region->member.empty();
    return in_member ? "code in " + region->member : fmt::format("code at {:#x}", address);
  }
  return demangled(name);
}

// The kernel, a trial under a signal handler, another library or the user could tell it what the CPU has. A wrong
// guess only leaves open what would have been refused.
isa::OtherMeans other_means(const isa::Code& code, const CodeFile& file, const std::optional<elf::Info>& info) {
  const auto imports = [&](const Strings& names) {
    return std::ranges::any_of(code.symbols, [&](const isa::Code::Symbol& symbol) {
      return symbol.kind == isa::Code::Symbol::Kind::kImport && contains(names, symbol.name);
    });
  };
  if (imports({"__sigsetjmp"}) || has_text(code.file->bytes(), "/proc/cpuinfo")) return isa::OtherMeans::kUsed;
  const bool may_ask = !file.linked || !std::ranges::all_of(info->needed, is_runtime_library) ||
                       imports(words("getenv secure_getenv getauxval dlopen popen system fork"));
  return may_ask ? isa::OtherMeans::kPossible : isa::OtherMeans::kNone;
}

NamedExcess with_names(const isa::Code& code, const isa::Excess& excess) {
  const auto* region = code.region_at(excess.function);
  const auto* symbol = code.symbol_at(excess.function);
  return {excess,
          std::string(symbol_name(code, excess.function)),
          readable_name(code, excess.function),
          excess.via != 0 ? readable_name(code, excess.via) : "",
          region != nullptr ? region->member : "",
          symbol != nullptr && symbol->weak,
          region == nullptr};
}

}  // namespace

std::string demangled(const std::string& symbol) {
  constexpr size_t kLongestName = 160;
  const std::unique_ptr<char, void (*)(void*)> plain(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
  const std::string name = plain ? plain.get() : symbol;
  return name.size() > kLongestName ? name.substr(0, kLongestName) + "..." : name;
}

CodeFile read_code_file(const fs::path& path, const std::string& name, const Level& level,
                        const isa::HighSymbols& imports) {
  const Level* hwcaps = hwcaps_level_of(name);
  const isa::InstructionSet& instructions = isa::instructions_of(level);
  CodeFile file{.name = name, .allowed = instructions.allowed_at(level)};
  if (hwcaps != nullptr && hwcaps->machine == level.machine) file.allowed |= hwcaps->features;
  try {
    const auto code = isa::load_code(path, level.machine);
    const auto info = elf::inspect(path);
    if (!code && info && info->machine != level.machine.elf_type)
      file.skipped = "it is a cubin, or an ELF file for another machine";
    for (const gpu::Kind* kind : gpu::kinds()) {
      if (const std::string reason = kind->why_unread(path); !reason.empty()) file.skipped = reason;
    }
    if (!code) return file;
    file.program = info && info->kind == elf::Info::Kind::kProgram;
    file.linked = file.program || (info && info->kind == elf::Info::Kind::kLibrary);
    if (!code->foreign.empty())
      file.skipped = fmt::format("these members are no {} objects: {}", level.machine.title, some_of(code->foreign));
    if (file.linked && level.machine.largest_page > 4096) file.largest_page = elf::largest_page_of(code->file->bytes());
    const auto is_code = [](const auto& region) { return region.kind == isa::Code::Region::Kind::kCode; };
    file.unread = code->unread;
    file.is_code = !file.unread.empty() || std::ranges::any_of(code->regions, is_code);
    if (code->marked_level != nullptr && !code->marked_level->runs_on(file.allowed)) file.marked = code->marked_level;
    isa::Scan scan = instructions.scan(*code, file.allowed, other_means(*code, file, info), imports);
    file.exports = std::move(scan.exports);
    for (const isa::Excess& excess : scan.excesses) file.excesses.push_back(with_names(*code, excess));
    for (const isa::Excess& excess : scan.counting) file.counting.push_back(with_names(*code, excess));
  } catch (const std::exception& error) {
    file.problem = error.what();
  }
  return file;
}

std::vector<CodeFile> read_code_files(const fs::path& folder, const Strings& names, const Level& level, int jobs) {
  std::vector<std::vector<CodeFile>> found(names.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = 0; (i = next++) < names.size();) {
      os::throw_if_interrupted();
      found[i] = {read_code_file(folder / names[i], names[i], level)};
      if (!found[i][0].problem.empty()) continue;
      const auto read_member = [&](const fs::path& copy, const std::string& member) {
        found[i].emplace_back(read_code_file(copy, names[i] + "/" + member, level)).packed = true;
      };
      const std::string problem = visit_packed_files(folder / names[i], {.code = read_member});
      if (!problem.empty()) found[i][0].skipped = problem;
    }
  };
  std::vector<std::future<void>> others;
  while (std::ssize(others) + 1 < jobs && others.size() + 1 < names.size()) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& other : others) other.get();
  std::vector<CodeFile> files;
  for (std::vector<CodeFile>& some : found) {
    for (CodeFile& file : some) {
      if (file.is_code || !file.problem.empty() || !file.skipped.empty()) files.push_back(std::move(file));
    }
  }
  return files;
}

}  // namespace bld::audit
