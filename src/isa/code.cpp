#include "isa/code.hpp"

#include <ar.h>

#include <tuple>

#include "base/error.hpp"
#include "isa/code_sections.hpp"

namespace bld::isa {
namespace {

constexpr std::string_view kThinArchive = "!<thin>\n";

bool is_for(const Machine& machine, const elf::Part& part) {
  if (part.bytes.starts_with(ELFMAG) && !part.is_elf()) throw Error::failure("its ELF header is damaged or cut off");
  return part.header.e_machine == machine.elf_type && part.header.e_ident[EI_CLASS] == ELFCLASS64 &&
         part.header.e_type != ET_CORE;
}

void load_objects(const std::vector<elf::Part>& parts, const Machine& machine, Code& code) {
  std::vector<CodeObject> objects;
  for (const elf::Part& part : parts) {
    if (is_for(machine, part) && !part.is_linked()) {
      objects.push_back({part.member, read_code_sections(part)});
    } else if (part.bytes.starts_with(elf::kLlvmBitcode)) {
      code.unread.push_back(part.member);
    } else if (!part.is_elf() && !part.damage.empty()) {
      throw Error::failure(part.damage);
    } else if (!part.member.starts_with('/') && !part.member.starts_with("__.")) {  // the archive's own tables
      code.foreign.push_back(part.member);
    }
  }
  link_objects(objects, code);
}

void put_in_order(Code& code) {
  std::erase_if(code.regions, [](const Code::Region& region) { return region.end <= region.start; });
  std::ranges::sort(code.regions, [](auto& a, auto& b) { return a.start < b.start; });
  for (size_t i = 1; i < code.regions.size(); ++i) {
    if (code.regions[i].start < code.regions[i - 1].end) throw Error::failure("its sections overlap");
  }
  // Of the names for one address, the best comes last.
  std::ranges::sort(code.symbols, [](const Code::Symbol& a, const Code::Symbol& b) {
    return std::tie(a.address, a.size, a.exported, b.name) < std::tie(b.address, b.size, b.exported, a.name);
  });
  // Stable, so that a relocation comes before a guess.
  std::ranges::stable_sort(code.pointers, [](auto& a, auto& b) { return a.at < b.at; });
}

}  // namespace

const Code::Region* Code::region_at(Address address) const {
  const auto found = std::partition_point(regions.begin(), regions.end(), [&](auto& r) { return r.end <= address; });
  return found != regions.end() && found->start <= address ? &*found : nullptr;
}

const Code::Symbol* Code::symbol_at(Address address) const {
  constexpr int kMostLabelsInside = 16;
  auto symbol = std::partition_point(symbols.begin(), symbols.end(), [&](auto& s) { return s.address <= address; });
  for (int tries = 0; symbol != symbols.begin() && tries < kMostLabelsInside; ++tries) {
    --symbol;
    if (address - symbol->address < std::max<std::uint64_t>(symbol->size, 1)) return &*symbol;
    if (symbol->size != 0) break;
  }
  return nullptr;
}

Address Code::pointer_at(Address at) const {
  const auto found = std::partition_point(pointers.begin(), pointers.end(), [&](auto& p) { return p.at < at; });
  return found != pointers.end() && found->at == at ? found->to : 0;
}

std::optional<Code> load_code(const fs::path& path, const Machine& machine) {
  Code code;
  code.file = std::make_unique<os::MappedFile>(path);
  const std::string_view image = code.file->bytes();
  code.archive = image.starts_with(ARMAG) || image.starts_with(kThinArchive);
  if (image.starts_with(kThinArchive)) {
    code.unread.emplace_back("the members of a thin archive");
    return code;
  }
  // Under another ending it is a compiler's own data, mostly for a GPU.
  if (image.starts_with(elf::kLlvmBitcode) && path.extension() == ".o") {
    code.unread.emplace_back();
    return code;
  }
  if (!code.archive && !image.starts_with(ELFMAG)) return std::nullopt;

  const elf::File file(path);
  const std::vector<elf::Part> parts = file.parts(image);
  if (!code.archive && !is_for(machine, parts[0])) return std::nullopt;
  code.archive || !parts[0].is_linked() ? load_objects(parts, machine, code) : load_linked_file(file, parts[0], code);
  put_in_order(code);
  return code;
}

}  // namespace bld::isa
