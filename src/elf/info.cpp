#include "elf/info.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <memory>

namespace bld::elf {

std::optional<Info> inspect(const fs::path& path) {
  elf_version(EV_CURRENT);
  const os::Fd fd = os::open_file(path, O_RDONLY);
  const std::unique_ptr<Elf, int (*)(Elf*)> file(elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  GElf_Ehdr header;
  if (!file || gelf_getehdr(file.get(), &header) == nullptr) return std::nullopt;

  Info info;
  info.x86_64 = header.e_machine == EM_X86_64;
  bool pie = false;
  bool has_dynamic = false;
  bool has_code = false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file.get(), section)) != nullptr;) {
    GElf_Shdr entry;
    if (gelf_getshdr(section, &entry) == nullptr) continue;
    has_code |= entry.sh_type == SHT_PROGBITS && (entry.sh_flags & SHF_EXECINSTR) != 0;
    if (entry.sh_type != SHT_DYNAMIC) continue;
    has_dynamic = true;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Dyn tag;
    for (int i = 0; gelf_getdyn(data, i, &tag) != nullptr && tag.d_tag != DT_NULL; ++i) {
      const auto text = [&] {
        const char* value = elf_strptr(file.get(), entry.sh_link, tag.d_un.d_val);
        return std::string(value != nullptr ? value : "");
      };
      if (tag.d_tag == DT_NEEDED) info.needed.push_back(text());
      if (tag.d_tag == DT_SONAME) info.soname = text();
      if (tag.d_tag == DT_RUNPATH || tag.d_tag == DT_RPATH)
        info.old_rpath = tag.d_tag == DT_RPATH && info.runpath.empty();
      if (tag.d_tag == DT_RUNPATH || (tag.d_tag == DT_RPATH && info.runpath.empty())) info.runpath = words(text(), ":");
      if (tag.d_tag == DT_FLAGS_1) pie = (tag.d_un.d_val & DF_1_PIE) != 0;
    }
  }
  if (header.e_type == ET_REL) {
    info.kind = Info::Kind::kObject;
  } else if (has_code || has_dynamic) {
    info.kind = header.e_type == ET_EXEC || pie ? Info::Kind::kProgram : Info::Kind::kLibrary;
  }
  info.dynamic = has_dynamic && (info.kind == Info::Kind::kLibrary || !info.needed.empty());
  return info;
}

}  // namespace bld::elf
