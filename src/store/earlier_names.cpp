#include "store/earlier_names.hpp"

#include "store/lease.hpp"

namespace bld::store {

bool is_earlier_name(const fs::path& place) {
  std::error_code no_link;
  const fs::path target = fs::read_symlink(place, no_link);
  // A link of the site's own, such as `latest`, has no hash in its name, and one to a module file leaves its folder.
  return !no_link && !target.has_parent_path() && is_hex(hash_in(place));
}

void link_earlier_name(const Store& store, const fs::path& name, const fs::path& successor, const fs::path& aside) {
  os::make_folders(aside.parent_path());
  fs::create_directory_symlink(successor.lexically_relative(name.parent_path()), aside);
  exchange(aside, store.root() / name);
}

void link_earlier_names(const Store& store, const Manifest& manifest) {
  const auto link = [&](const fs::path& name, const fs::path& successor) {
    link_earlier_name(store, name, successor, os::TempDir(store.work_folder(manifest.name)) / "link");
  };
  const EarlierNames names = manifest.earlier_names();
  for (const auto& [name, successor] : names) {
    const bool will_exist = successor == manifest.directory() || fs::exists(store.root() / successor);
    if (will_exist && !fs::exists(store.root() / name)) link(name, successor);
  }
  if (!os::is_present(store.prefix(manifest))) return;
  for (const fs::path& place : entries_of(store.prefix(manifest).parent_path())) {
    const fs::path name = place.lexically_relative(store.root());
    if (!is_earlier_name(place) || fs::read_symlink(place) != manifest.full_version || names.contains(name)) continue;
    for (const Manifest& other : store.list(manifest.name)) {
      if (other.hash != manifest.hash && other.earlier_names().contains(name)) link(name, other.directory());
    }
  }
}

EarlierNames needed_names(const Manifest& manifest) {
  const EarlierNames names = manifest.earlier_names();
  if (names.empty()) return {};
  const Strings needed = concat(manifest.kept(), {manifest.directory()}, manifest.dependency_directories());
  return without(names, [&](const auto& entry) { return !contains(needed, entry.second); });
}

Macros files_behind(const Store& store, const fs::path& name) {
  const fs::path file = store.root() / name / kManifestFile;
  try {
    const std::optional<std::string> text = os::read_if_exists(file);
    return text ? read_manifest(*text, file).files_states() : Macros();
  } catch (const Error&) {
    return {{"", "damaged"}};
  }
}

}  // namespace bld::store
