#include "elf/info.hpp"

#include "elf/sections.hpp"

namespace bld::elf {

std::optional<Info> inspect(const fs::path& path) {
  const File file(path);
  GElf_Ehdr header;
  if (gelf_getehdr(file.get(), &header) == nullptr) return std::nullopt;

  Info info;
  info.machine = header.e_machine;
  bool pie = false;
  bool has_code = false;
  GElf_Shdr entry;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file.get(), section)) != nullptr;)
    has_code |= gelf_getshdr(section, &entry) != nullptr && entry.sh_type == SHT_PROGBITS &&
                (entry.sh_flags & SHF_EXECINSTR) != 0;
  Elf_Data* tags = file.data_of(SHT_DYNAMIC, entry);
  GElf_Dyn tag;
  for (int i = 0; gelf_getdyn(tags, i, &tag) != nullptr && tag.d_tag != DT_NULL; ++i) {
    const auto text = [&] { return file.string_at(entry.sh_link, tag.d_un.d_val); };
    if (tag.d_tag == DT_NEEDED) info.needed.push_back(text());
    if (tag.d_tag == DT_SONAME) info.soname = text();
    if (tag.d_tag == DT_RUNPATH || tag.d_tag == DT_RPATH)
      info.old_rpath = tag.d_tag == DT_RPATH && info.runpath.empty();
    if (tag.d_tag == DT_RUNPATH || (tag.d_tag == DT_RPATH && info.runpath.empty())) info.runpath = words(text(), ":");
    if (tag.d_tag == DT_FLAGS_1) pie = (tag.d_un.d_val & DF_1_PIE) != 0;
  }
  if (header.e_type == ET_REL) {
    info.kind = Info::Kind::kObject;
  } else if (has_code || tags != nullptr) {
    info.kind = header.e_type == ET_EXEC || pie ? Info::Kind::kProgram : Info::Kind::kLibrary;
  }
  info.dynamic = tags != nullptr && (info.kind == Info::Kind::kLibrary || !info.needed.empty());
  return info;
}

bool is_loadable(const fs::path& path, const Machine& machine) {
  return os::is_readable_file(path) && inspect(path).value_or(Info()).machine == machine.elf_type;
}

std::map<std::string, Info> dynamic_files(const fs::path& tree, const Machine& machine) {
  std::map<std::string, Info> files;
  for (const auto& name : os::regular_files(tree)) {
    if (auto info = inspect(tree / name); info && info->dynamic && info->machine == machine.elf_type)
      files[name] = std::move(*info);
  }
  return files;
}

std::string with_origin(const std::string& text, const fs::path& origin) {
  return replace_all(replace_all(text, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin.native());
}

}  // namespace bld::elf
