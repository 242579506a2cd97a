#include "base/error.hpp"
#include "isa/code_sections.hpp"

namespace bld::isa {
namespace {

// Packed relative relocations. Older <elf.h> lacks the name.
constexpr unsigned kRelrSection = 19;

// Loads a program or a shared library.
class LinkedFileLoader {
 public:
  LinkedFileLoader(const elf::Part& part, Code& code) : code_(code), sections_(read_code_sections(part)) {}

  void load() {
    for (const CodeSection& section : sections_) {
      const Address start = section.header.sh_addr;
      if (const auto kind = section.region_kind()) {
        code_.regions.push_back({start, start + section.header.sh_size, *kind, section.bytes});
      }
    }
    for (const CodeSection& section : sections_) {
      const auto type = section.header.sh_type;
      if (type == SHT_SYMTAB || type == SHT_DYNSYM) read_symbols(section);
      if (type == SHT_RELA && section.is_loaded()) read_relocations(section);
      if (type == kRelrSection) read_packed_relocations(section);
      if (type == SHT_DYNAMIC) read_dynamic(section);
      if (section.name == ".go.buildinfo") read_go_level(section.bytes);
      if (section.name == ".eh_frame") read_frames(section.bytes, section.header.sh_addr, code_);
      read_marked_level(section, code_);
    }
    if (code_.fixed_addresses) guess_pointers();
  }

 private:
  static Address address_of(const Elf64_Sym& entry, size_t index) {
    return entry.st_shndx == SHN_UNDEF ? kFirstImport + index * kImportSpacing : entry.st_value;
  }

  void read_symbols(const CodeSection& table) {
    const CodeSection& names = linked_section(sections_, table.header.sh_link);
    const bool dynamic = table.header.sh_type == SHT_DYNSYM;
    code_.has_symbol_table |= !dynamic;
    for (size_t i = 1; i < table.count<Elf64_Sym>(); ++i) {
      const auto entry = table.entry<Elf64_Sym>(i);
      const bool defined = entry.st_shndx != SHN_UNDEF;
      auto symbol = code_symbol(entry, names.text(entry.st_name), address_of(entry, i));
      if (!symbol || entry.st_shndx == SHN_ABS || (!defined && !dynamic)) continue;
      if (!defined) symbol->kind = Code::Symbol::Kind::kImport;
      symbol->exported = defined && dynamic && symbol->global;
      if (defined && ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC) code_.resolvers.push_back(symbol->address);
      code_.symbols.push_back(*symbol);
    }
  }

  void read_relocations(const CodeSection& table) {
    const CodeSection& symbols = linked_section(sections_, table.header.sh_link);
    for (size_t i = 0; i < table.count<Elf64_Rela>(); ++i) {
      const auto entry = table.entry<Elf64_Rela>(i);
      const auto type = ELF64_R_TYPE(entry.r_info);
      auto to = static_cast<Address>(entry.r_addend);
      if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT) {
        to += address_of(symbols.entry<Elf64_Sym>(ELF64_R_SYM(entry.r_info)), ELF64_R_SYM(entry.r_info));
      } else if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        code_.resolvers.push_back(to);
      } else if (type != R_X86_64_RELATIVE) {
        continue;
      }
      code_.pointers.push_back({entry.r_offset, to});
    }
  }

  // An even word is an address. An odd one is a bitmap of the 63 words that follow.
  void read_packed_relocations(const CodeSection& table) {
    Address next = 0;
    for (size_t i = 0; i < table.count<Address>(); ++i) {
      const auto word = table.entry<Address>(i);
      if ((word & 1U) == 0) {
        add_stored_pointer(word);
        next = word + sizeof(Address);
        continue;
      }
      for (unsigned bit = 1; bit < 64; ++bit, next += sizeof(Address)) {
        if (((word >> bit) & 1U) != 0) add_stored_pointer(next);
      }
    }
  }

  void add_stored_pointer(Address at) {
    for (const CodeSection& section : sections_) {
      const Address offset = at - section.header.sh_addr;
      if (offset >= section.bytes.size() || !section.region_kind()) continue;
      code_.pointers.push_back({at, section.entry<Address>(offset / sizeof(Address))});
    }
  }

  void read_dynamic(const CodeSection& table) {
    for (size_t i = 0; i < table.count<Elf64_Dyn>(); ++i) {
      const auto entry = table.entry<Elf64_Dyn>(i);
      if (entry.d_tag == DT_INIT || entry.d_tag == DT_FINI) code_.entries.push_back(entry.d_un.d_ptr);
    }
  }

  void read_go_level(std::string_view settings) {
    constexpr std::string_view kKey = "\nbuild\tGOAMD64=";
    const size_t at = settings.find(kKey);
    code_.is_go = true;
    // Not every build of Go records it.
    if (at != std::string_view::npos)
      code_.marked_level = find_level("x86-64-" + std::string(settings.substr(at + kKey.size(), 2)));
  }

  // A program at a fixed address needs no relocations, so any word that looks like a pointer counts as one.
  void guess_pointers() {
    Address lowest = ~Address{0};
    Address highest = 0;
    for (const Code::Region& region : code_.regions) {
      lowest = std::min(lowest, region.start);
      highest = std::max(highest, region.end);
    }
    for (const Code::Region& region : code_.regions) {
      if (region.kind == Code::Region::Kind::kCode || region.kind == Code::Region::Kind::kStubs) continue;
      for (size_t at = -region.start % sizeof(Address); at + sizeof(Address) <= region.bytes.size();
           at += sizeof(Address)) {
        Address word = 0;
        std::memcpy(&word, region.bytes.data() + at, sizeof word);
        if (word >= lowest && word < highest) code_.pointers.push_back({region.start + at, word});
      }
    }
  }

  Code& code_;
  const CodeSections sections_;
};

void load_segments(Elf* file, Code& code) {
  using Kind = Code::Region::Kind;
  const std::string_view image = code.file->bytes();
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file, i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_offset > image.size() || segment.p_filesz > image.size() - segment.p_offset) {
      throw Error::failure("a segment lies beyond the end of the file");
    }
    const bool runs = (segment.p_flags & PF_X) != 0;
    code.regions.push_back({segment.p_vaddr, segment.p_vaddr + (runs ? segment.p_filesz : segment.p_memsz),
                            runs ? Kind::kCode : Kind::kVariable, image.substr(segment.p_offset, segment.p_filesz)});
  }
}

}  // namespace

void load_linked_file(const elf::File& file, const elf::Part& part, Code& code) {
  code.fixed_addresses = part.header.e_type == ET_EXEC;
  code.entries.push_back(part.header.e_entry);
  code.has_sections = !part.sections.empty();
  LinkedFileLoader(part, code).load();
  if (!code.has_sections) load_segments(file.get(), code);
}

}  // namespace bld::isa
