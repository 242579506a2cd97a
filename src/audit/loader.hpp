#pragma once

#include "audit/audit.hpp"

namespace bld::audit {

// Finds files as the loader will once the variant is installed. All paths are final ones.
class LoaderView {
 public:
  explicit LoaderView(const VariantInput& input);

  // The variant's final tree, with no link in its path.
  const fs::path& own_tree() const { return own_tree_; }
  // The path with every link followed, or nothing if no such file will exist.
  std::optional<fs::path> resolve(const fs::path& path) const;
  // For a file in `origin`. Searches its RUNPATH, each entry after its glibc-hwcaps folders of this level, and then the
  // host.
  std::optional<fs::path> find_library(const std::string& needed, const Strings& runpath, const fs::path& origin) const;

  // Where a path of the installed package is now.
  fs::path on_disk(const fs::path& path) const;

 private:
  std::optional<fs::path> library_at(const fs::path& path) const;

  const VariantInput& input_;
  fs::path own_tree_;
  std::map<fs::path, fs::path> successors_;  // by earlier name
  Strings subfolders_;                       // the best level first, and last the folder itself
};

}  // namespace bld::audit
