#include "store/rescue.hpp"

#include <fmt/format.h>

#include "store/verify.hpp"

namespace bld::store {

void require_own_place(const Store& store, const fs::path& directory) {
  const fs::path prefix = store.root() / directory;
  std::error_code dangling;
  if (!fs::exists(prefix, dangling) || os::is_present(prefix / kManifestFile)) return;
  if (fs::is_directory(fs::symlink_status(prefix)) && fs::is_empty(prefix)) return;
  throw Error::failure(
      fmt::format("{} is in the way of {}, and has no manifest of bld's", prefix.string(), package_of(directory)))
      .hint("move it away, or choose another --root");
}

fs::path new_rescue_place(const Store& store, const std::string& name) {
  for (int number = 1;; ++number) {
    fs::path place = store.own_folder() / "rescued" / fmt::format("{}.{}", name, number);
    if (!os::is_present(place)) return place;
  }
}

void rescue_foreign_files(const Store& store, const fs::path& directory, const Warn& warn) {
  const fs::path prefix = store.root() / directory;
  if (fs::is_symlink(prefix) || !os::is_present(prefix / kManifestFile)) return;
  Strings paths;
  for (const Problem& problem : verify_own_files(store, directory)) {
    // Without its manifest, nothing of it is known to be bld's.
    if (problem.path == kManifestFile && problem.kind == "unreadable") paths = {"."};
    if (problem.kind == "extra" || problem.kind == "changed") paths.push_back(problem.path);
  }
  if (paths.empty()) return;
  const fs::path place = new_rescue_place(store, package_of(directory) + "-" + prefix.filename().string());
  // By hard links, which need no room on a full disk. The prefix stays as it is for builds that still use it.
  for (const auto& path : paths) {
    os::make_folders((place / path).parent_path());
    Strings names{""};
    if (fs::is_directory(fs::symlink_status(prefix / path))) append(names, os::list_tree(prefix / path));
    for (const auto& name : names) {
      const fs::path relative = name.empty() ? fs::path(path) : fs::path(path) / name;
      const auto status = fs::symlink_status(prefix / relative);
      if (fs::is_directory(status)) os::make_folders(place / relative);
      if (fs::is_symlink(status)) fs::copy_symlink(prefix / relative, place / relative);
      if (fs::is_regular_file(status)) os::link_or_copy(prefix / relative, place / relative);
    }
  }
  warn(fmt::format("{} held files that bld did not make, such as {}; they are now in {}", prefix.string(),
                   paths.front(), place.string()));
}

}  // namespace bld::store
