#pragma once

#include "os/files.hpp"

// The place of things in a 64-bit ELF file.
namespace bld::elf {

// What follows the ELF part, such as an archive that the program reads from its own end.
std::string_view payload_of(std::string_view bytes);

// Writes a library that linkers and tools take for `library`, and in whose place the loader puts the one that it finds
// as `name` in `runpath`. Returns false, and writes nothing, if that cannot work with this file.
bool write_filter(const fs::path& library, const fs::path& to, const std::string& name, const std::string& runpath);

}  // namespace bld::elf
