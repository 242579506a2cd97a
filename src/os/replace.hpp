#pragma once

#include <functional>

#include "os/files.hpp"

namespace bld::os {

struct Replacement {
  std::string from;
  std::string to;
  // If set, it says whether the mention from `start` to `end` counts.
  std::function<bool(std::string_view bytes, size_t start, size_t end)> applies;
};
using Replacements = std::vector<Replacement>;

// Each text of `from` with the one of `to` that has its index.
Replacements paired(const Strings& from, const Strings& to);

// All in one pass. Where two start at one place, the earlier of the list wins.
std::string replaced(std::string_view bytes, const Replacements& replacements);
// With little memory, and into a new inode of the same mode. Returns whether it found any.
bool replace_in_file(const fs::path& path, const Replacements& replacements);

}  // namespace bld::os
