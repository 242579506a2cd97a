#pragma once

#include <gelf.h>

#include <cstring>
#include <functional>
#include <map>
#include <memory>

#include "os/files.hpp"

namespace bld::elf {

constexpr std::string_view kLlvmBitcode = "BC\xc0\xde";

struct Section {
  GElf_Shdr header{};
  std::string_view name;
  std::string_view bytes;  // as stored; empty if the file has none for it

  // Part of the running program.
  bool is_loaded() const { return (header.sh_flags & SHF_ALLOC) != 0; }
  bool is_debug() const { return name.starts_with(".debug_") || name.starts_with(".zdebug_"); }

  // By copy, since an archive does not align its members.
  template <class Entry>
  Entry entry(size_t index) const {
    Entry value{};
    if (index < count<Entry>()) std::memcpy(&value, bytes.data() + index * sizeof(Entry), sizeof(Entry));
    return value;
  }
  template <class Entry>
  size_t count() const {
    return bytes.size() / sizeof(Entry);
  }
  // Of a string table.
  std::string_view text(size_t offset) const;
};

// A file, or a member of a static archive.
struct Part {
  std::string member;  // empty outside an archive
  std::string_view bytes;
  GElf_Ehdr header{};  // zeros unless it is ELF
  std::vector<Section> sections;
  std::string damage;  // why the sections are not all there

  bool is_elf() const { return header.e_ident[EI_MAG0] != 0; }
  // A program or shared library, not an object.
  bool is_linked() const { return is_elf() && header.e_type != ET_REL; }
};

// libelf's view of a file of any kind.
class File {
 public:
  explicit File(const fs::path& path);

  Elf* get() const { return handle_.get(); }
  std::string string_at(size_t table, size_t offset) const;
  // Of the first section of that type, whose header goes to `header`. Null if there is none.
  Elf_Data* data_of(unsigned type, GElf_Shdr& header) const;
  // `image` is the file's content, into which the parts point.
  std::vector<Part> parts(std::string_view image) const;

 private:
  os::Fd fd_;
  std::unique_ptr<Elf, int (*)(Elf*)> handle_{nullptr, elf_end};
};

// Visits the ELF parts, whose bytes last only as long as the visit. Returns false if the file is neither ELF nor a
// static archive. With `bitcode`, what clang makes for LTO is visited too, as a part without sections.
bool visit_parts(const fs::path& path, const std::function<void(const Part&)>& visit, bool bitcode = false);

// In hex. Empty if the file has none.
std::string build_id(const Part& part);

// The symbols that a shared library offers, as NAME or NAME@VERSION, sorted. Leaves out weak ones: those are the
// inline functions and templates that this compilation happened not to inline.
Strings exported_symbols(const fs::path& path);

// The weak ones that it defines, by name alone, sorted.
Strings weak_symbols(const fs::path& path);
// Those of which the loader picks one copy for the whole process: the weak ones, and C++'s unique objects.
Strings merged_symbols(const fs::path& path);
// Whether it asks the loader for one of these.
bool imports_any(const fs::path& path, const Strings& names);
// The symbol versions that a library defines, and by library those that a file cannot start without.
Strings defined_versions(const fs::path& path);
std::map<std::string, Strings> needed_versions(const fs::path& path);

}  // namespace bld::elf
