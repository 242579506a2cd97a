#pragma once

#include "isa/scan.hpp"

namespace bld::audit {

// An Excess with the names that a message needs.
struct NamedExcess : isa::Excess {
  std::string symbol;  // as the linker knows it; empty in a stripped file
  std::string name;    // demangled, or else the address
  std::string via_name;
  std::string member;     // of an archive
  bool weak = false;      // an inline function or a template, of which the linker keeps one copy
  bool imported = false;  // it lies in another file
};

// What reading one installed file showed.
struct CodeFile {
  std::string name;  // relative to the tree
  bool is_code = false;
  bool linked = false;  // not an object or a static archive
  bool program = false;
  bool packed = false;  // it lies in an archive, and its name goes on from the archive's as if that were a folder
  std::string skipped;  // what it is, if it may hold code that bld does not read
  std::string problem;  // why it cannot be read
  Strings unread;       // parts that hold no machine code yet
  Features allowed = 0;
  size_t largest_page = ~size_t{0};  // with which it loads, where a machine's kernels differ in that
  const Level* marked = nullptr;     // a level beyond that, on which a note makes the loader insist
  std::vector<NamedExcess> excesses;
  std::vector<NamedExcess> counting;  // see isa::Scan
  isa::HighSymbols exports;
};

// And cut to a length that fits a message.
std::string demangled(const std::string& symbol);

CodeFile read_code_file(const fs::path& path, const std::string& name, const Level& level,
                        const isa::HighSymbols& imports = {});

// Reads the named files below `folder` on up to `jobs` threads, and returns those that hold code or cannot be read,
// also inside archives. A file in a folder glibc-hwcaps/<level> may use that level too, since the loader guards it.
std::vector<CodeFile> read_code_files(const fs::path& folder, const Strings& names, const Level& level, int jobs);

}  // namespace bld::audit
