#pragma once

#include "base/machine.hpp"
#include "os/files.hpp"

// The place of things in a 64-bit ELF file.
namespace bld::elf {

// What follows the ELF part, such as an archive that the program reads from its own end.
std::string_view payload_of(std::string_view bytes);

// Whether a filter can stand in for the library. It cannot for one that is also a program, or that has a payload.
bool takes_filter(const fs::path& library);
// Replaces such a library with one that linkers and tools take for it, and in whose place the loader puts the one that
// it finds as `name` in `runpath`.
void turn_into_filter(const fs::path& library, const std::string& name, const std::string& runpath);
// The bytes of a library with no content, in whose place the loader puts the one at `path`, under that very name.
std::string pointer_to(const std::string& path, const Machine& machine);
// The largest size of a page with which the loader can map all its segments.
size_t largest_page_of(std::string_view bytes);

}  // namespace bld::elf
