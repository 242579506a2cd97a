#pragma once

#include <elf.h>

#include "programs/shim/files.hpp"

namespace bld::shim {

template <class Value>
Value value_at(const os::Fd& file, std::uint64_t offset) {
  Value value{};
  read_at(file, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

struct ElfSection {
  std::string name;
  Elf64_Shdr header;
};

// None unless it is a 64-bit ELF file.
std::vector<ElfSection> elf_sections(const os::Fd& file);

}  // namespace bld::shim
