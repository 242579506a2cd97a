#include "store/incoming.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace bld::store {
namespace {

fs::path incoming_folder(const Store& store) { return store.root() / ".bld/incoming"; }

os::Fd lock_incoming(const Store& store) {
  store.create();
  const fs::path file = store.lock_file(".incoming");
  fs::create_directories(file.parent_path());
  os::Fd lock = os::open_file(file, O_RDWR | O_CREAT, 0666);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(incoming_folder(store), missing)) os::remove_tree(entry.path());
  }
  if (::flock(lock.get(), LOCK_SH) != 0) throw Error::system("cannot lock " + file.string());
  return lock;
}

}  // namespace

Incoming::Incoming(const Store& store) : lock_(lock_incoming(store)), folder_(incoming_folder(store)) {}

}  // namespace bld::store
