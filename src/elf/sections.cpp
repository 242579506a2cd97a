#include "elf/sections.hpp"

#include <ar.h>
#include <fcntl.h>
#include <fmt/format.h>

namespace bld::elf {
namespace {

Part read_part(Elf* file, std::string member, std::string_view bytes) {
  Part part{std::move(member), bytes};
  size_t count = 0;
  size_t names = 0;
  if (gelf_getehdr(file, &part.header) == nullptr) return part;
  // libelf takes a file that ends before its section table for one without sections.
  if (elf_getshdrnum(file, &count) != 0 || (count == 0 && part.header.e_shoff != 0) ||
      (count != 0 && (elf_getshdrstrndx(file, &names) != 0 || names >= count))) {
    part.damage = "its section table is damaged or cut off";
    return part;
  }
  part.sections.resize(count);
  for (size_t i = 1; i < count; ++i) {
    GElf_Shdr& entry = part.sections[i].header;
    if (gelf_getshdr(elf_getscn(file, i), &entry) == nullptr) part.damage = "its section table is damaged";
    if (entry.sh_type == SHT_NOBITS || entry.sh_type == SHT_NULL) continue;
    part.sections[i].bytes = bytes.substr(std::min(entry.sh_offset, bytes.size()), entry.sh_size);
    if (part.sections[i].bytes.size() < entry.sh_size)
      part.damage = fmt::format("section {} lies beyond the end of the file", i);
  }
  for (Section& section : part.sections) section.name = part.sections[names].text(section.header.sh_name);
  return part;
}

std::map<unsigned, std::string> version_names(const File& file) {
  GElf_Shdr entry;
  Elf_Data* data = file.data_of(SHT_GNU_verdef, entry);
  std::map<unsigned, std::string> names;
  GElf_Verdef version;
  for (size_t at = 0; data != nullptr && at < data->d_size; at += version.vd_next) {
    GElf_Verdaux name;
    if (gelf_getverdef(data, static_cast<int>(at), &version) == nullptr ||
        gelf_getverdaux(data, static_cast<int>(at + version.vd_aux), &name) == nullptr) {
      break;
    }
    if ((version.vd_flags & VER_FLG_BASE) == 0) names[version.vd_ndx] = file.string_at(entry.sh_link, name.vda_name);
    if (version.vd_next == 0) break;
  }
  return names;
}

Strings dynamic_symbols(const fs::path& path, bool defined, const std::vector<int>& bindings, bool versioned = false) {
  const File file(path);
  std::map<unsigned, std::string> names;
  if (versioned) names = version_names(file);
  GElf_Shdr entry;
  Elf_Data* versions = file.data_of(SHT_GNU_versym, entry);
  Elf_Data* table = file.data_of(SHT_DYNSYM, entry);
  Strings symbols;
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
    if ((symbol.st_shndx != SHN_UNDEF) != defined || !contains(bindings, GELF_ST_BIND(symbol.st_info))) continue;
    GElf_Versym index = 0;
    gelf_getversym(versions, i, &index);
    const auto version = names.find(index & 0x7fffU);
    symbols.push_back(file.string_at(entry.sh_link, symbol.st_name) +
                      (version != names.end() ? "@" + version->second : ""));
  }
  std::ranges::sort(symbols);
  return symbols;
}

}  // namespace

std::string_view Section::text(size_t offset) const {
  const std::string_view rest = bytes.substr(std::min(offset, bytes.size()));
  return rest.substr(0, rest.find('\0'));
}

File::File(const fs::path& path) : fd_(os::open_file(path, O_RDONLY)) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  // Most files of a package are neither objects nor archives, and mapping each would cost more than this look.
  char first = 0;
  const bool may_be_code = ::pread(fd_.get(), &first, 1, 0) == 1 && (first == ELFMAG0 || first == '!');
  handle_.reset(elf_begin(fd_.get(), may_be_code ? ELF_C_READ_MMAP : ELF_C_READ, nullptr));
}

std::string File::string_at(size_t table, size_t offset) const {
  const char* text = elf_strptr(get(), table, offset);
  return text != nullptr ? text : "";
}

Elf_Data* File::data_of(unsigned type, GElf_Shdr& header) const {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(get(), section)) != nullptr;) {
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) return elf_getdata(section, nullptr);
  }
  return nullptr;
}

std::vector<Part> File::parts(std::string_view image) const {
  if (!image.starts_with(ARMAG)) return {read_part(get(), "", image)};
  std::vector<Part> all;
  size_t end = SARMAG;
  for (Elf_Cmd next = ELF_C_READ_MMAP; end < image.size();) {
    const decltype(handle_) member(elf_begin(fd_.get(), next, get()), elf_end);
    const Elf_Arhdr* entry = member ? elf_getarhdr(member.get()) : nullptr;
    if (entry == nullptr) return all.push_back({.damage = "the archive is damaged or cut off"}), all;
    const auto start = static_cast<size_t>(elf_getbase(member.get()));
    all.push_back(read_part(member.get(), entry->ar_name, image.substr(start, static_cast<size_t>(entry->ar_size))));
    end = start + all.back().bytes.size() + all.back().bytes.size() % 2;
    next = elf_next(member.get());
  }
  return all;
}

bool visit_parts(const fs::path& path, const std::function<void(const Part&)>& visit, bool bitcode) {
  const File file(path);
  size_t size = 0;
  const char* image = elf_rawfile(file.get(), &size);
  for (const Part& part : file.parts({image, size})) {
    if (part.is_elf() || (bitcode && part.bytes.starts_with(kLlvmBitcode))) visit(part);
  }
  return elf_kind(file.get()) != ELF_K_NONE;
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

Strings exported_symbols(const fs::path& path) { return dynamic_symbols(path, true, {STB_GLOBAL}, true); }

Strings weak_symbols(const fs::path& path) { return dynamic_symbols(path, true, {STB_WEAK}); }

Strings merged_symbols(const fs::path& path) { return dynamic_symbols(path, true, {STB_WEAK, STB_GNU_UNIQUE}); }

bool imports_any(const fs::path& path, const Strings& names) {
  const Strings imports = dynamic_symbols(path, false, {STB_GLOBAL, STB_WEAK});
  return std::ranges::any_of(names, [&](const auto& name) { return std::ranges::binary_search(imports, name); });
}

Strings defined_versions(const fs::path& path) {
  Strings versions;
  for (auto& version : version_names(File(path))) versions.push_back(std::move(version.second));
  return versions;
}

std::map<std::string, Strings> needed_versions(const fs::path& path) {
  const File file(path);
  GElf_Shdr entry;
  Elf_Data* data = file.data_of(SHT_GNU_verneed, entry);
  std::map<std::string, Strings> versions;
  GElf_Verneed library;
  for (size_t at = 0; data != nullptr && at < data->d_size; at += library.vn_next) {
    if (gelf_getverneed(data, static_cast<int>(at), &library) == nullptr) break;
    Strings& names = versions[file.string_at(entry.sh_link, library.vn_file)];
    GElf_Vernaux version;
    for (size_t i = 0, next = at + library.vn_aux; i < library.vn_cnt; ++i, next += version.vna_next) {
      if (gelf_getvernaux(data, static_cast<int>(next), &version) == nullptr) break;
      if ((version.vna_flags & VER_FLG_WEAK) == 0) names.push_back(file.string_at(entry.sh_link, version.vna_name));
    }
    if (library.vn_next == 0) break;
  }
  return versions;
}

}  // namespace bld::elf
