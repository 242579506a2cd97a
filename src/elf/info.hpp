#pragma once

#include "os/files.hpp"

namespace bld::elf {

// What the loader and the linker read from an ELF file.
struct Info {
  enum class Kind { kProgram, kLibrary, kObject, kOther };  // kOther: a core or a split debug file

  Kind kind = Kind::kOther;
  bool x86_64 = false;
  bool dynamic = false;  // the loader links it
  std::string soname;
  Strings needed;
  Strings runpath;         // DT_RUNPATH, or else DT_RPATH
  bool old_rpath = false;  // it has DT_RPATH, and no DT_RUNPATH to override that
};

// Nothing if the file is not ELF.
std::optional<Info> inspect(const fs::path& path);

}  // namespace bld::elf
