#include "store/incoming.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace bld::store {
namespace {

fs::path incoming_folder(const Store& store) { return store.own_folder() / "incoming"; }
fs::path incoming_lock(const Store& store) { return store.lock_file(".incoming"); }

os::FileLock lock_incoming(const Store& store) {
  store.create();
  clear_incoming(store);
  return os::FileLock(incoming_lock(store), {}, os::FileLock::Mode::kShared);
}

}  // namespace

void clear_incoming(const Store& store) {
  if (entries_of(incoming_folder(store)).empty()) return;
  os::make_folders(incoming_lock(store).parent_path());
  const os::Fd lock = os::open_file(incoming_lock(store), O_RDWR | O_CREAT, 0666);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
  for (const fs::path& folder : entries_of(incoming_folder(store))) os::remove_tree(folder);
}

Incoming::Incoming(const Store& store) : lock_(lock_incoming(store)), folder_(incoming_folder(store)) {}

}  // namespace bld::store
