#pragma once

#include <cstdint>
#include <string>

#include "model/json.hpp"

namespace bld {

// One entry of an artifact.
struct FileEntry {
  enum class Type { kFolder, kLink, kText, kData, kProgram, kLibrary };  // the last two are ELF

  std::string path;
  Type type = Type::kData;
  unsigned mode = 0;
  std::uint64_t size = 0;
  std::string sha256;
  std::string target;       // of a link
  bool holds_root = false;  // it must be edited when it moves to another root
  // Of a root file that the build only appended to: how many of its lines were there before. Otherwise -1.
  int earlier_lines = -1;
  std::string same_as;  // of a hard link: the path of the file's first entry

  bool is_file() const { return type != Type::kFolder && type != Type::kLink; }
  bool is_fortran_module() const { return is_file() && (path.ends_with(".mod") || path.ends_with(".smod")); }
};

void to_json(Json& json, const FileEntry& file);
void from_json(const Json& json, FileEntry& file);

}  // namespace bld
