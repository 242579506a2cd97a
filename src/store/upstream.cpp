#include "store/artifact.hpp"
#include "store/frozen.hpp"
#include "store/lease.hpp"
#include "store/store.hpp"

namespace bld::store {

fs::path home_root(const Store& store, const fs::path& directory) {
  std::error_code no_link;
  fs::path home = fs::read_symlink(store.root() / directory, no_link);
  if (no_link || home.is_relative()) return store.root();
  for (auto depth = std::distance(directory.begin(), directory.end()); depth > 0; --depth) home = home.parent_path();
  return home;
}

std::vector<fs::path> upstream_roots(const Store& store, const std::vector<const Manifest*>& packages) {
  std::vector<fs::path> roots;
  for (const Manifest* package : packages) {
    if (is_from_upstream(store, *package)) add_unique(roots, fs::path(package->root));
  }
  return roots;
}

std::optional<Manifest> find_deployed(const fs::path& root, const fs::path& directory, const Macros& files_states) {
  std::optional<Manifest> found = root.empty() ? std::nullopt : Store(root).find(directory);
  return found && std::ranges::includes(found->files_states(), files_states) ? found : std::nullopt;
}

void link_upstream(const Store& store, const Manifest& manifest) {
  const fs::path home = manifest.root;
  const fs::path place = store.prefix(manifest);
  if (home_root(store, manifest.directory()) == home) return;
  store.create();
  const os::FileLock lock(store.lock_file(manifest.name), say_waiting("building " + manifest.name));
  if (os::is_real_folder(place)) return;
  const os::FileLock unfrozen = lock_unfrozen(store, manifest.directory());
  for (const FileEntry& file : manifest.variants.front().root_files) {
    if (file.type == FileEntry::Type::kFolder || os::is_present(store.root() / file.path)) continue;
    make_real_folders(store.root(), fs::path(file.path).parent_path());
    // A copy, since a build gets these files as its own to edit.
    os::copy_tree(home / file.path, store.root() / file.path);
  }
  os::make_folders(place.parent_path());
  fs::remove(place);
  fs::create_directory_symlink(home / manifest.directory(), place);
}

}  // namespace bld::store
