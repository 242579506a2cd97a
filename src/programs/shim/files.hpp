#pragma once

// The shim's own use of files. The observer of the build sees none of it.

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"
#include "trace/quiet_calls.hpp"

namespace bld::shim {

using Words = std::vector<std::string>;
using trace::link_target;

// For reading. It opens only a regular file: reading a pipe would take its contents from the compiler.
os::Fd open_regular_file(const std::string& path);
std::uint64_t size_of(const os::Fd& file);
// Fewer bytes at the end of the file.
std::string read_at(const os::Fd& file, std::uint64_t offset, size_t count);
std::optional<std::string> read_regular_file(const std::string& path);
// In place of any file of that name.
os::Fd create_file(const std::string& path, unsigned mode = 0666);
void remove_file(const std::string& path);
// In one write, under a lock. False if that failed.
bool append_to_file(const std::string& path, std::string_view bytes);
bool write_bytes(int fd, std::string_view bytes);
// Sorted. A missing folder has none.
Words names_in(const std::string& folder);
// Empty if there is no such file.
std::string real_path(const std::string& path);
std::string_view base_name(std::string_view path);
std::string folder_name(std::string_view path);
bool has(std::string_view text, std::string_view part);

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
