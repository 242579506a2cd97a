#pragma once

#include <memory>

#include "os/files.hpp"
#include "rpmspec/reach.hpp"

namespace bld::rpmspec {

constexpr size_t kFileSizeLimit = size_t{16} << 20U;

struct File;

struct Line {
  const File* file = nullptr;
  int number = 0;
  std::string_view text;  // without its end

  // The column is that of `word`, if the line holds it.
  Place place(std::string_view word = {}) const;
};

// A spec or an included file. Its lines point into it, so it stays where it is.
struct File {
  // Takes off a byte order mark and carriage returns, and blanks at the end of the file.
  File(std::string shown_path, std::string tree_name, std::string_view bytes);
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::string path;  // for messages
  std::string name;  // relative to its spec folder, for the hash
  std::string text;
  std::vector<Line> lines;
  References references;
};
using FilePtr = std::shared_ptr<const File>;

}  // namespace bld::rpmspec
