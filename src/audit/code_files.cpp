#include "audit/code_files.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <atomic>
#include <future>

#include "audit/hwcaps.hpp"
#include "isa/extensions.hpp"
#include "os/interrupt.hpp"

namespace bld::audit {
namespace {

std::string_view symbol_name(const isa::Code& code, isa::Address address) {
  const auto* symbol = code.symbol_at(address);
  return symbol != nullptr ? symbol->name : "";
}

std::string readable_name(const isa::Code& code, isa::Address address) {
  constexpr size_t kLongestName = 160;
  std::string name(symbol_name(code, address));
  if (name.empty()) {
    const auto* region = code.region_at(address);
    const bool in_member = region != nullptr && !region->member.empty();
    return in_member ? "code in " + region->member : fmt::format("code at {:#x}", address);
  }
  if (name.starts_with("_Z")) {
    const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                       std::free);
    if (plain) name = plain.get();
  }
  return name.size() > kLongestName ? name.substr(0, kLongestName) + "..." : name;
}

CodeFile read_code_file(const fs::path& folder, const std::string& name, const Level& level, isa::Decoder& decoder) {
  const Level* hwcaps = hwcaps_level_of(name);
  CodeFile file{.name = name, .allowed = isa::allowed_at(level) | (hwcaps != nullptr ? hwcaps->features : 0)};
  try {
    const auto code = isa::load_code(folder / name);
    if (!code) return file;
    const auto is_code = [](const auto& region) { return region.kind == isa::Code::Region::Kind::kCode; };
    file.unread = code->unread;
    file.is_code = !file.unread.empty() || std::ranges::any_of(code->regions, is_code);
    if (code->marked_level != nullptr && !code->marked_level->runs_on(file.allowed)) file.marked = code->marked_level;
    for (const isa::Excess& excess : isa::scan_code(*code, file.allowed, decoder)) {
      file.excesses.push_back(
          {excess, std::string(symbol_name(*code, excess.function)), readable_name(*code, excess.function),
           excess.via != 0 ? readable_name(*code, excess.via) : "", code->region_at(excess.function)->member});
    }
  } catch (const std::exception& error) {
    file.problem = error.what();
  }
  return file;
}

}  // namespace

std::vector<CodeFile> read_code_files(const fs::path& folder, const Strings& names, const Level& level, int jobs) {
  std::vector<CodeFile> files(names.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    isa::Decoder decoder;
    for (size_t i = 0; (i = next++) < names.size();) {
      os::throw_if_interrupted();
      files[i] = read_code_file(folder, names[i], level, decoder);
    }
  };
  std::vector<std::future<void>> others;
  while (std::ssize(others) + 1 < jobs && others.size() + 1 < names.size()) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& other : others) other.get();
  std::erase_if(files, [](const CodeFile& file) { return !file.is_code && file.problem.empty(); });
  return files;
}

}  // namespace bld::audit
