#pragma once

#include <functional>
#include <map>

#include "os/files.hpp"

namespace bld::elf {

constexpr std::string_view kLlvmBitcode = "BC\xc0\xde";

struct Section {
  std::string name;
  bool loaded = false;     // part of the running program
  std::string_view bytes;  // as stored; empty if the file has none for it

  bool compressed = false;

  bool is_debug() const { return name.starts_with(".debug_") || name.starts_with(".zdebug_"); }
};

// An ELF file, or an ELF member of a static archive. The bytes last only as long as the visit.
struct Part {
  std::string member;  // empty outside an archive
  bool x86_64 = false;
  bool linked = false;  // a program or shared library, not an object
  std::vector<Section> sections;
};

// Returns false if the file is neither ELF nor a static archive. Damaged parts are left out.
// With `bitcode`, what clang makes for LTO is visited too, as a part without sections.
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
