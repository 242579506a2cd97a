#include "programs/shim/elf_file.hpp"

#include <algorithm>

namespace bld::shim {

std::vector<ElfSection> elf_sections(const os::Fd& file) {
  if (read_at(file, 0, SELFMAG + 1) != "\177ELF\2") return {};
  const auto head = value_at<Elf64_Ehdr>(file, 0);
  const std::string table = read_at(file, head.e_shoff, head.e_shnum * sizeof(Elf64_Shdr));
  std::vector<ElfSection> sections(table.size() / sizeof(Elf64_Shdr));
  for (size_t i = 0; i < sections.size(); ++i)
    table.copy(reinterpret_cast<char*>(&sections[i].header), sizeof(Elf64_Shdr), i * sizeof(Elf64_Shdr));
  if (head.e_shstrndx >= sections.size()) return {};
  const Elf64_Shdr& strings = sections[head.e_shstrndx].header;
  const std::string names = read_at(file, strings.sh_offset, std::min(strings.sh_size, size_of(file)));
  for (ElfSection& section : sections)
    section.name = names.c_str() + std::min<size_t>(section.header.sh_name, names.size());
  return sections;
}

}  // namespace bld::shim
