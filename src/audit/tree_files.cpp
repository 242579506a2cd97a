#include "audit/tree_files.hpp"

#include <fmt/core.h>

namespace bld::audit {

Strings regular_files(const fs::path& tree) {
  Strings names = os::list_tree(tree);
  std::erase_if(names, [&](const std::string& name) { return !fs::is_regular_file(fs::symlink_status(tree / name)); });
  return names;
}

std::string some_of(const Strings& names) {
  constexpr int kShown = 5;
  if (names.size() <= kShown + 1) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + kShown}, ", "), names.size() - kShown);
}

const std::string* matching_glob(const Strings& patterns, const std::string& file) {
  for (const auto& pattern : patterns) {
    if (glob_match(pattern, file)) return &pattern;
  }
  return nullptr;
}

}  // namespace bld::audit
