#pragma once

// What the loaders of code.hpp share.

#include <gelf.h>

#include <cstring>

#include "isa/code.hpp"

namespace bld::isa {

struct CodeSection {
  GElf_Shdr header{};
  std::string_view name;
  std::string_view bytes;
  Address address = 0;  // 0 if it is not loaded

  // By copy, since an archive does not align its members.
  template <class Entry>
  Entry entry(size_t index) const {
    Entry value{};
    if (index < count<Entry>()) std::memcpy(&value, bytes.data() + index * sizeof(Entry), sizeof(Entry));
    return value;
  }
  template <class Entry>
  size_t count() const {
    return bytes.size() / sizeof(Entry);
  }
  // Of a string table.
  std::string_view text(size_t offset) const;
  // Nothing for what holds neither code nor a program's data.
  std::optional<Code::Region::Kind> region_kind() const;
};
using CodeSections = std::vector<CodeSection>;

// Imports get addresses from here on, far enough apart that an offset from one does not reach the next.
constexpr Address kFirstImport = Address{1} << 48U;
constexpr Address kImportSpacing = 256;

// Of the ELF file that lies in `image`. Throws if any lies outside it.
CodeSections read_code_sections(Elf* file, std::string_view image);
const CodeSection& linked_section(const CodeSections& sections, size_t index);
// Nothing for the symbols of files, sections and threads.
std::optional<Code::Symbol> code_symbol(const Elf64_Sym& entry, std::string_view name, Address address);
void read_frames(std::string_view eh_frame, Address address, Code& code);
// Does nothing for a section other than the note with the GNU properties.
void read_marked_level(const CodeSection& section, Code& code);

void load_linked_file(Elf* file, const GElf_Ehdr& header, Code& code);

struct CodeObject {
  std::string member;
  CodeSections sections;
};
void link_objects(std::vector<CodeObject>& objects, Code& code);

}  // namespace bld::isa
