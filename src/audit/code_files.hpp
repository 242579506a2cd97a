#pragma once

#include "isa/scan.hpp"

namespace bld::audit {

// An Excess with the names that a message needs.
struct NamedExcess : isa::Excess {
  std::string symbol;  // as the linker knows it; empty in a stripped file
  std::string name;    // demangled, or else the address
  std::string via_name;
  std::string member;  // of an archive
};

// What reading one installed file showed.
struct CodeFile {
  std::string name;  // relative to the tree
  bool is_code = false;
  std::string problem;  // why it cannot be read
  Strings unread;       // parts that hold no machine code yet
  Features allowed = 0;
  const Level* marked = nullptr;  // a level beyond that, on which a note makes the loader insist
  std::vector<NamedExcess> excesses;
};

// Reads the named files below `folder` on up to `jobs` threads, and returns those that hold x86-64 code or cannot be
// read. A file in a folder glibc-hwcaps/<level> may use that level too, since the loader guards it.
std::vector<CodeFile> read_code_files(const fs::path& folder, const Strings& names, const Level& level, int jobs);

}  // namespace bld::audit
