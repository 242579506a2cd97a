#include "isa/code_sections.hpp"

#include <bit>

#include "base/error.hpp"

namespace bld::isa {

std::optional<Code::Region::Kind> CodeSection::region_kind() const {
  using Kind = Code::Region::Kind;
  const auto type = header.sh_type;
  if (!is_loaded() || header.sh_size == 0) return {};
  if ((header.sh_flags & SHF_TLS) != 0) return type == SHT_PROGBITS ? std::optional(Kind::kStartup) : std::nullopt;
  if (type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY || type == SHT_PREINIT_ARRAY) return Kind::kStartup;
  if ((type != SHT_PROGBITS && type != SHT_NOBITS) || name.starts_with(".eh_frame")) return {};
  if ((header.sh_flags & SHF_EXECINSTR) != 0) {
    if (bytes.empty()) return {};
    return name.starts_with(".plt") || name == ".iplt" ? Kind::kStubs : Kind::kCode;
  }
  if (name == ".got" || name == ".got.plt") return Kind::kSlots;
  if (name.starts_with(".ctors") || name.starts_with(".dtors")) return Kind::kStartup;
  return (header.sh_flags & SHF_WRITE) != 0 && !name.starts_with(".data.rel.ro") ? Kind::kVariable : Kind::kConstant;
}

CodeSections read_code_sections(const elf::Part& part) {
  if (!part.damage.empty()) throw Error::failure(part.damage);
  CodeSections sections;
  for (const elf::Section& section : part.sections) sections.push_back({section});
  return sections;
}

const CodeSection& linked_section(const CodeSections& sections, size_t index) {
  if (index >= sections.size()) throw Error::failure("it refers to a section that it does not have");
  return sections[index];
}

std::optional<Code::Symbol> code_symbol(const Elf64_Sym& entry, std::string_view name, Address address) {
  using Kind = Code::Symbol::Kind;
  const auto type = ELF64_ST_TYPE(entry.st_info);
  // Arm's assemblers mark where code and data begin with $x and $d. Swift's functions start with that sign too.
  const bool is_mark = name.starts_with('$') && type == STT_NOTYPE && ELF64_ST_BIND(entry.st_info) == STB_LOCAL;
  if (name.empty() || is_mark || type == STT_FILE || type == STT_SECTION || type == STT_TLS) return std::nullopt;
  Kind kind = Kind::kData;
  if (type == STT_FUNC || type == STT_GNU_IFUNC) kind = Kind::kFunction;
  if (type == STT_NOTYPE) kind = Kind::kLabel;
  const auto binding = ELF64_ST_BIND(entry.st_info);
  const bool weak = binding == STB_WEAK || binding == STB_GNU_UNIQUE;
  return Code::Symbol{address, entry.st_size, name, kind, binding != STB_LOCAL, weak};
}

// In words of 32 bits: three and "GNU", then properties, each a type, a size and a value that is padded to 8 bytes.
void read_marked_level(const CodeSection& section, Code& code) {
  constexpr std::uint32_t kIsaNeeded = 0xc0008002;  // one bit for each level; older <elf.h> lacks the name
  if (section.name != ".note.gnu.property") return;
  const auto word = [&](size_t index) { return section.entry<std::uint32_t>(index); };
  const auto padded_words = [](size_t bytes) { return (bytes + 7) / 8 * 2; };
  for (size_t note = 0, end = 0; note < section.count<std::uint32_t>(); note = end) {
    end = std::min(note + 4 + padded_words(word(note + 1)), section.count<std::uint32_t>());
    for (size_t at = note + 4; at < end; at += 2 + padded_words(word(at + 1))) {
      if (word(at) != kIsaNeeded) continue;
      const Level* level = find_level("x86-64-v" + std::to_string(std::bit_width(word(at + 2) & 0b1111U)));
      code.marked_level = std::max(code.marked_level, level, std::less());
    }
  }
}

}  // namespace bld::isa
