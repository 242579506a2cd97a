#pragma once

// What the loaders of code.hpp share.

#include "elf/sections.hpp"
#include "isa/code.hpp"

namespace bld::isa {

struct CodeSection : elf::Section {
  Address address = 0;  // 0 if it is not loaded

  // Nothing for what holds neither code nor a program's data.
  std::optional<Code::Region::Kind> region_kind() const;
};
using CodeSections = std::vector<CodeSection>;

// Imports get addresses from here on, far enough apart that an offset from one does not reach the next.
constexpr Address kFirstImport = Address{1} << 48U;
constexpr Address kImportSpacing = 256;

// Throws for a damaged part.
CodeSections read_code_sections(const elf::Part& part);
const CodeSection& linked_section(const CodeSections& sections, size_t index);
// Nothing for the symbols of files, sections and threads.
std::optional<Code::Symbol> code_symbol(const Elf64_Sym& entry, std::string_view name, Address address);
void read_frames(std::string_view eh_frame, Address address, Code& code);
// Does nothing for a section other than the note with the GNU properties.
void read_marked_level(const CodeSection& section, Code& code);

void load_linked_file(const elf::File& file, const elf::Part& part, Code& code);

struct CodeObject {
  std::string member;
  CodeSections sections;
};
void link_objects(std::vector<CodeObject>& objects, Code& code);

}  // namespace bld::isa
