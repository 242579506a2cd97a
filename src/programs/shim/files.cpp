#include "programs/shim/files.hpp"

#include <dirent.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace bld::shim {

os::Fd open_regular_file(const std::string& path) {
  struct stat status {};
  return os::Fd(trace::quiet_stat(path, status) && S_ISREG(status.st_mode) ? trace::quiet_open(path, O_RDONLY) : -1);
}

std::uint64_t size_of(const os::Fd& file) {
  return static_cast<std::uint64_t>(std::max<off_t>(0, ::lseek(file.get(), 0, SEEK_END)));
}

std::string read_at(const os::Fd& file, std::uint64_t offset, size_t count) {
  std::string bytes(count, '\0');
  const ssize_t got = ::pread(file.get(), bytes.data(), count, static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(0, got)));
  return bytes;
}

std::optional<std::string> read_regular_file(const std::string& path) {
  const os::Fd file = open_regular_file(path);
  return file ? std::optional(read_at(file, 0, size_of(file))) : std::nullopt;
}

os::Fd create_file(const std::string& path, unsigned mode) {
  remove_file(path);
  return os::Fd(trace::quiet_open(path, O_WRONLY | O_CREAT | O_EXCL, mode));
}

void remove_file(const std::string& path) { trace::quiet_call(SYS_unlinkat, AT_FDCWD, path.c_str()); }

bool append_to_file(const std::string& path, std::string_view bytes) {
  const os::Fd fd(trace::quiet_open(path, O_WRONLY | O_APPEND | O_CREAT, 0666));
  if (!fd) return false;
  // O_APPEND alone is not atomic on NFS. Where there are no locks, it is all we have.
  ::flock(fd.get(), LOCK_EX);
  return write_bytes(fd.get(), bytes);
}

bool write_bytes(int fd, std::string_view bytes) {
  for (ssize_t count = 0; !bytes.empty(); bytes.remove_prefix(static_cast<size_t>(count))) {
    if ((count = ::write(fd, bytes.data(), bytes.size())) <= 0) return false;
  }
  return true;
}

Words names_in(const std::string& folder) {
  Words names;
  const os::Fd fd(trace::quiet_open(folder, O_RDONLY | O_DIRECTORY));
  alignas(dirent64) std::array<char, 32768> buffer;
  for (long end = 0; fd && (end = trace::quiet_call(SYS_getdents64, fd.get(), buffer.data(), buffer.size())) > 0;) {
    for (long at = 0; at < end;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  std::ranges::sort(names);
  return names;
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  return ::realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : "";
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_name(std::string_view path) { return std::string(path.substr(0, path.rfind('/'))); }

bool has(std::string_view text, std::string_view part) {
  return ::memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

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
