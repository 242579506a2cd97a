#include "elf/sections.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>

#include <memory>

namespace bld::elf {
namespace {

using ElfPointer = std::unique_ptr<Elf, int (*)(Elf*)>;

ElfPointer begin_elf(int fd, Elf_Cmd command = ELF_C_READ_MMAP, Elf* archive = nullptr) {
  elf_version(EV_CURRENT);
  return {elf_begin(fd, command, archive), elf_end};
}

std::string string_at(Elf* file, size_t table, size_t offset) {
  const char* text = elf_strptr(file, table, offset);
  return text != nullptr ? text : "";
}

void visit_part(Elf* file, std::string member, const std::function<void(const Part&)>& visit, bool bitcode) {
  GElf_Ehdr header;
  size_t names = 0;
  size_t size = 0;
  const char* start = elf_rawfile(file, &size);
  if (bitcode && start != nullptr && std::string_view(start, size).starts_with(kLlvmBitcode)) {
    return visit({std::move(member)});
  }
  if (gelf_getehdr(file, &header) == nullptr || elf_getshdrstrndx(file, &names) != 0) return;
  Part part{std::move(member), header.e_machine == EM_X86_64, header.e_type != ET_REL, {}};
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file, section)) != nullptr;) {
    GElf_Shdr entry;
    if (gelf_getshdr(section, &entry) == nullptr) continue;
    const bool stored = start != nullptr && entry.sh_type != SHT_NOBITS && entry.sh_offset <= size;
    part.sections.push_back({string_at(file, names, entry.sh_name), (entry.sh_flags & SHF_ALLOC) != 0,
                             stored ? std::string_view(start, size).substr(entry.sh_offset, entry.sh_size) : "",
                             (entry.sh_flags & SHF_COMPRESSED) != 0});
  }
  visit(part);
}

Elf_Scn* section_of_type(Elf* file, unsigned type, GElf_Shdr& entry) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file, section)) != nullptr;) {
    if (gelf_getshdr(section, &entry) != nullptr && entry.sh_type == type) return section;
  }
  return nullptr;
}

std::map<unsigned, std::string> version_names(Elf* file) {
  GElf_Shdr entry;
  Elf_Data* data = elf_getdata(section_of_type(file, SHT_GNU_verdef, entry), nullptr);
  std::map<unsigned, std::string> names;
  GElf_Verdef version;
  for (size_t at = 0; data != nullptr && at < data->d_size; at += version.vd_next) {
    GElf_Verdaux name;
    if (gelf_getverdef(data, static_cast<int>(at), &version) == nullptr ||
        gelf_getverdaux(data, static_cast<int>(at + version.vd_aux), &name) == nullptr) {
      break;
    }
    if ((version.vd_flags & VER_FLG_BASE) == 0) names[version.vd_ndx] = string_at(file, entry.sh_link, name.vda_name);
    if (version.vd_next == 0) break;
  }
  return names;
}

Strings dynamic_symbols(const fs::path& path, bool (*counts)(const GElf_Sym&)) {
  const os::Fd fd = os::open_file(path, O_RDONLY);
  const ElfPointer file = begin_elf(fd.get());
  GElf_Shdr entry;
  Elf_Data* table = elf_getdata(section_of_type(file.get(), SHT_DYNSYM, entry), nullptr);
  Strings symbols;
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
    if (counts(symbol)) symbols.push_back(string_at(file.get(), entry.sh_link, symbol.st_name));
  }
  std::ranges::sort(symbols);
  return symbols;
}

}  // namespace

bool visit_parts(const fs::path& path, const std::function<void(const Part&)>& visit, bool bitcode) {
  const os::Fd fd = os::open_file(path, O_RDONLY);
  const ElfPointer file = begin_elf(fd.get());
  const Elf_Kind kind = elf_kind(file.get());
  if (kind != ELF_K_AR) {
    visit_part(file.get(), "", visit, bitcode);
    return kind == ELF_K_ELF;
  }
  for (Elf_Cmd next = ELF_C_READ_MMAP; const ElfPointer member = begin_elf(fd.get(), next, file.get());) {
    const Elf_Arhdr* header = elf_getarhdr(member.get());
    if (header != nullptr) visit_part(member.get(), header->ar_name, visit, bitcode);
    next = elf_next(member.get());
  }
  return true;
}

std::string build_id(const Part& part) {
  // Three words and the owner's name, "GNU".
  constexpr size_t kNoteHeader = 16;
  std::string hex;
  for (const auto& section : part.sections) {
    if (section.name != ".note.gnu.build-id" || section.bytes.size() <= kNoteHeader) continue;
    for (const char byte : section.bytes.substr(kNoteHeader, static_cast<unsigned char>(section.bytes[4]))) {
      hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return hex;
}

Strings exported_symbols(const fs::path& path) {
  const os::Fd fd = os::open_file(path, O_RDONLY);
  const ElfPointer file = begin_elf(fd.get());
  const auto names = version_names(file.get());
  GElf_Shdr entry;
  Elf_Data* versions = elf_getdata(section_of_type(file.get(), SHT_GNU_versym, entry), nullptr);
  Elf_Data* table = elf_getdata(section_of_type(file.get(), SHT_DYNSYM, entry), nullptr);
  Strings symbols;
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
    if (symbol.st_shndx == SHN_UNDEF || GELF_ST_BIND(symbol.st_info) != STB_GLOBAL) continue;
    GElf_Versym index = 0;
    gelf_getversym(versions, i, &index);
    const auto version = names.find(index & 0x7fffU);
    symbols.push_back(string_at(file.get(), entry.sh_link, symbol.st_name) +
                      (version != names.end() ? "@" + version->second : ""));
  }
  std::ranges::sort(symbols);
  return symbols;
}

Strings weak_symbols(const fs::path& path) {
  return dynamic_symbols(path, [](const GElf_Sym& symbol) {
    return symbol.st_shndx != SHN_UNDEF && GELF_ST_BIND(symbol.st_info) == STB_WEAK;
  });
}

Strings merged_symbols(const fs::path& path) {
  return dynamic_symbols(path, [](const GElf_Sym& symbol) {
    const int binding = GELF_ST_BIND(symbol.st_info);
    return symbol.st_shndx != SHN_UNDEF && (binding == STB_WEAK || binding == STB_GNU_UNIQUE);
  });
}

bool imports_any(const fs::path& path, const Strings& names) {
  const Strings imports = dynamic_symbols(path, [](const GElf_Sym& symbol) { return symbol.st_shndx == SHN_UNDEF; });
  return std::ranges::any_of(names, [&](const auto& name) { return std::ranges::binary_search(imports, name); });
}

Strings defined_versions(const fs::path& path) {
  const os::Fd fd = os::open_file(path, O_RDONLY);
  Strings versions;
  for (auto& version : version_names(begin_elf(fd.get()).get())) versions.push_back(std::move(version.second));
  return versions;
}

std::map<std::string, Strings> needed_versions(const fs::path& path) {
  const os::Fd fd = os::open_file(path, O_RDONLY);
  const ElfPointer file = begin_elf(fd.get());
  GElf_Shdr entry;
  Elf_Data* data = elf_getdata(section_of_type(file.get(), SHT_GNU_verneed, entry), nullptr);
  std::map<std::string, Strings> versions;
  GElf_Verneed library;
  for (size_t at = 0; data != nullptr && at < data->d_size; at += library.vn_next) {
    if (gelf_getverneed(data, static_cast<int>(at), &library) == nullptr) break;
    Strings& names = versions[string_at(file.get(), entry.sh_link, library.vn_file)];
    GElf_Vernaux version;
    for (size_t i = 0, next = at + library.vn_aux; i < library.vn_cnt; ++i, next += version.vna_next) {
      if (gelf_getvernaux(data, static_cast<int>(next), &version) == nullptr) break;
      if ((version.vna_flags & VER_FLG_WEAK) == 0)
        names.push_back(string_at(file.get(), entry.sh_link, version.vna_name));
    }
    if (library.vn_next == 0) break;
  }
  return versions;
}

}  // namespace bld::elf
