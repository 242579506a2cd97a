#include "store/lease.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdio>
#include <random>

#include "store/readers.hpp"

namespace bld::store {
namespace {

constexpr std::string_view kAsideEnding = ".old";

fs::path moved_aside(const fs::path& prefix) {
  return prefix.parent_path() / fmt::format(".{}{}", prefix.filename().string(), kAsideEnding);
}

fs::path replaced_folder(const Store& store) { return store.own_folder() / "replaced"; }

fs::path new_replaced_place(const Store& store, const fs::path& directory) {
  os::make_folders(replaced_folder(store));
  std::random_device chance;
  return replaced_folder(store) / fmt::format("{}@{:08x}{:08x}", package_of(directory), chance(), chance());
}

}  // namespace

void swap_in(const Store& store, const fs::path& staged, const fs::path& directory) {
  close_if_asked(store, staged, directory);
  // Otherwise a power cut could keep the new name and lose the contents. The stage of an export is thrown away then.
  if (store.final_root() == store.root()) os::sync_tree(staged);
  const fs::path prefix = store.root() / directory;
  os::make_folders(prefix.parent_path());
  if (!os::is_present(prefix)) return fs::rename(staged, prefix);
  // The exchange starts from there, so that no kill leaves the earlier prefix in the work folder, which the next build
  // empties.
  const fs::path place = new_replaced_place(store, directory);
  fs::rename(staged, place);
  exchange(place, prefix);
}

void exchange(const fs::path& place, const fs::path& prefix) {
  os::make_folders(prefix.parent_path());
  if (!os::is_present(prefix)) return fs::rename(place, prefix);
  if (::renameat2(AT_FDCWD, place.c_str(), AT_FDCWD, prefix.c_str(), RENAME_EXCHANGE) == 0) return;
  if (errno != EINVAL && errno != ENOSYS) throw Error::system("cannot replace " + prefix.string());
  // NFS cannot exchange. The prefix is missing for a moment there, and recover() mends a crash in between.
  fs::rename(prefix, moved_aside(prefix));
  fs::rename(place, prefix);
  fs::rename(moved_aside(prefix), place);
}

void recover(const Store& store, const fs::path& directory) {
  const fs::path prefix = store.root() / directory;
  if (!os::is_present(moved_aside(prefix))) return;
  fs::rename(moved_aside(prefix), os::is_present(prefix) ? new_replaced_place(store, directory) : prefix);
}

void recover_all(const Store& store, const Leases& leases) {
  for (const fs::path& package : store.package_folders()) {
    if (leases.covers_name(package.filename())) continue;
    for (const fs::path& entry : entries_of(package)) {
      if (entry.extension() != kAsideEnding || !os::is_present(entry / kManifestFile)) continue;
      const fs::path prefix = package / entry.stem().string().substr(1);
      if (moved_aside(prefix) == entry) recover(store, prefix.lexically_relative(store.root()));
    }
  }
}

void clear_replaced(const Store& store) {
  // Listed first: whoever adds one later has a lease that we may not see.
  std::vector<fs::path> unused = entries_of(replaced_folder(store));
  if (unused.empty()) return;
  {
    const Leases leases(store);
    std::erase_if(unused, [&](const fs::path& tree) {
      const std::string name = tree.filename();
      return leases.covers_name(name.substr(0, name.rfind('@')));
    });
  }
  for (const fs::path& tree : unused) {
    try {
      os::remove_tree(tree);
    } catch (const fs::filesystem_error&) {
      // Another run is deleting it too, or it is another user's.
    }
  }
}

}  // namespace bld::store
