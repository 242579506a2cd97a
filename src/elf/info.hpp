#pragma once

#include <map>

#include "base/machine.hpp"
#include "os/files.hpp"

namespace bld::elf {

// What the loader and the linker read from an ELF file.
struct Info {
  enum class Kind { kProgram, kLibrary, kObject, kOther };  // kOther: a core or a split debug file

  Kind kind = Kind::kOther;
  unsigned machine = EM_NONE;
  bool dynamic = false;  // the loader links it
  std::string soname;
  Strings needed;
  Strings runpath;         // DT_RUNPATH, or else DT_RPATH
  bool old_rpath = false;  // it has DT_RPATH, and no DT_RUNPATH to override that
};

// Nothing if the file is not ELF.
std::optional<Info> inspect(const fs::path& path);
// The loader passes over a file that it cannot read, or that is for another machine.
bool is_loadable(const fs::path& path, const Machine& machine);
// Those that the loader links, by their names in the tree.
std::map<std::string, Info> dynamic_files(const fs::path& tree, const Machine& machine);
// A RUNPATH entry or needed name of a file in the folder `origin`, with $ORIGIN filled in.
std::string with_origin(const std::string& text, const fs::path& origin);

}  // namespace bld::elf
