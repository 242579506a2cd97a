#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "isa/code_sections.hpp"

namespace bld::isa {
namespace {

// A linker in small. It does only what a reader of code needs: a reference through the GOT or the PLT leads straight
// to its symbol.
class ObjectLinker {
 public:
  explicit ObjectLinker(Code& code) : code_(code) {}

  void lay_out(CodeObject& object) {
    for (CodeSection& section : object.sections) {
      if (!section.region_kind() && section.name != ".eh_frame") continue;
      // Nothing reads the zeros of a huge .bss, and all addresses must stay within reach of 32 bits.
      constexpr std::uint64_t kLargestEmpty = 1U << 20U;
      if (section.bytes.empty()) section.header.sh_size = std::min(section.header.sh_size, kLargestEmpty);
      section.address = reserve(section.header.sh_size);
    }
    const CodeSection* table = symbol_table(object);
    for (size_t i = 1; table != nullptr && i < table->count<Elf64_Sym>(); ++i) define(object, *table, i);
  }

  void relocate(CodeObject& object) {
    for (const CodeSection& table : object.sections) {
      if (table.header.sh_type != SHT_RELA || linked_section(object.sections, table.header.sh_info).address == 0) {
        continue;
      }
      apply(object, table, object.sections[table.header.sh_info]);
    }
    for (const CodeSection& section : object.sections) {
      if (section.name == ".eh_frame") read_frames(section.bytes, section.address, code_);
      read_marked_level(section, code_);
      if (const auto kind = section.region_kind()) {
        code_.regions.push_back(
            {section.address, section.address + section.header.sh_size, *kind, section.bytes, object.member});
      }
    }
  }

 private:
  Address reserve(std::uint64_t size) {
    constexpr Address kAlignment = 64;
    const Address start = next_;
    next_ = (next_ + size + kAlignment) / kAlignment * kAlignment;
    if (next_ > INT32_MAX) throw Error::failure("it holds more than 2 GiB of code and data");
    return start;
  }

  static const CodeSection* symbol_table(const CodeObject& object) {
    for (const CodeSection& section : object.sections) {
      if (section.header.sh_type == SHT_SYMTAB) return &section;
    }
    return nullptr;
  }

  // 0 unless the object itself defines it in a section that we load.
  static Address own_address(const CodeObject& object, const Elf64_Sym& entry, size_t index) {
    size_t section = entry.st_shndx;
    if (section == SHN_XINDEX) {
      for (const CodeSection& table : object.sections) {
        if (table.header.sh_type == SHT_SYMTAB_SHNDX) section = table.entry<Elf64_Word>(index);
      }
    } else if (section >= SHN_LORESERVE) {
      return 0;
    }
    const Address base = linked_section(object.sections, section).address;
    return base == 0 ? 0 : base + entry.st_value;
  }

  void define(const CodeObject& object, const CodeSection& table, size_t index) {
    const auto entry = table.entry<Elf64_Sym>(index);
    const std::string_view name = linked_section(object.sections, table.header.sh_link).text(entry.st_name);
    if (name == "__gnu_lto_slim") code_.unread.push_back(object.member);
    auto symbol = code_symbol(entry, name, own_address(object, entry, index));
    if (!symbol || symbol->address == 0) return;
    if (symbol->global) symbol->global = wins(*symbol);
    const auto visibility = ELF64_ST_VISIBILITY(entry.st_other);
    symbol->exported = symbol->global && (visibility == STV_DEFAULT || visibility == STV_PROTECTED);
    if (ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC) code_.resolvers.push_back(symbol->address);
    code_.symbols.push_back(*symbol);
  }

  // Of the copies of an inline function the first wins, and a strong definition wins over a weak one.
  bool wins(const Code::Symbol& symbol) {
    const bool first_strong = !symbol.weak && strong_.insert(symbol.name).second;
    if (!first_strong) return globals_.emplace(symbol.name, symbol.address).second;
    globals_[symbol.name] = symbol.address;
    return true;
  }

  Address resolve(const CodeObject& object, const CodeSection& table, size_t index) {
    const auto entry = table.entry<Elf64_Sym>(index);
    if (ELF64_ST_BIND(entry.st_info) == STB_LOCAL) return own_address(object, entry, index);
    const std::string_view name = linked_section(object.sections, table.header.sh_link).text(entry.st_name);
    const auto [global, is_new] = globals_.emplace(name, 0);
    if (is_new) {
      global->second = reserve(kImportSpacing);
      code_.symbols.push_back({global->second, 0, name, Code::Symbol::Kind::kImport, true});
    }
    return global->second;
  }

  void apply(const CodeObject& object, const CodeSection& table, CodeSection& target) {
    const CodeSection& symbols = linked_section(object.sections, table.header.sh_link);
    const bool is_code = target.region_kind() == Code::Region::Kind::kCode;
    const bool is_data = !is_code && target.name != ".eh_frame";
    std::string* copy = nullptr;
    for (size_t i = 0; i < table.count<Elf64_Rela>(); ++i) {
      const auto entry = table.entry<Elf64_Rela>(i);
      const auto type = ELF64_R_TYPE(entry.r_info);
      // Such an entry of a jump table is a distance, and no pointer.
      const bool is_distance = type == R_X86_64_PC32 && target.region_kind() == Code::Region::Kind::kConstant;
      if (is_data && type != R_X86_64_64 && !is_distance) continue;
      const Address at = target.address + entry.r_offset;
      const Address to = resolve(object, symbols, ELF64_R_SYM(entry.r_info)) + static_cast<Address>(entry.r_addend);
      if (is_data && !is_distance) {
        code_.pointers.push_back({at, to});
        continue;
      }
      if (copy == nullptr) copy = &code_.relocated.emplace_back(target.bytes);
      const bool through_got =
          type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX;
      const bool relative = through_got || type == R_X86_64_PC32 || type == R_X86_64_PLT32;
      if (!relative && type != R_X86_64_32 && type != R_X86_64_32S && type != R_X86_64_64) continue;
      if (copy->size() < 4 || entry.r_offset > copy->size() - 4) throw Error::failure("a relocation is out of bounds");
      const auto value = static_cast<std::uint32_t>(relative ? to - at : to);
      std::memcpy(copy->data() + entry.r_offset, &value, sizeof value);
      if (!relative && is_code) code_.fixed_addresses = true;
      if (through_got && entry.r_offset >= 2) bypass_got(copy->data() + entry.r_offset - 2);
    }
    if (copy != nullptr) target.bytes = *copy;
  }

  // The psABI's relaxations: a load of the address becomes lea, and a call or jump through it a direct one.
  static void bypass_got(char* opcode) {
    if (opcode[0] == '\x8b') opcode[0] = '\x8d';
    if (opcode[0] != '\xff' || (opcode[1] != '\x15' && opcode[1] != '\x25')) return;
    opcode[0] = '\x90';
    opcode[1] = opcode[1] == '\x15' ? '\xe8' : '\xe9';
  }

  Code& code_;
  Address next_ = 0x13570000;  // far from the round numbers that code holds as constants
  std::unordered_map<std::string_view, Address> globals_;
  std::unordered_set<std::string_view> strong_;
};

}  // namespace

void link_objects(std::vector<CodeObject>& objects, Code& code) {
  code.has_symbol_table = true;
  ObjectLinker linker(code);
  for (CodeObject& object : objects) linker.lay_out(object);
  for (CodeObject& object : objects) linker.relocate(object);
}

}  // namespace bld::isa
