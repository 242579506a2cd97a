#include "store/lease.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>

namespace bld::store {
namespace {

constexpr const char* kLeaseGate = ".leases";
constexpr const char* kLeaseFile = "lease";

os::FileLock lock_gate(const Store& store) {
  // Any other holder is through in a moment.
  return os::FileLock(store.lock_file(kLeaseGate), [&](const std::string& holder) {
    const fs::path upkeep = store.lock_file(kUpkeepLock);
    if (os::is_locked(upkeep) && trim(os::read_file(upkeep)) == holder) say_waiting("removing packages")(holder);
  });
}

fs::path incoming_folder(const Store& store) { return store.own_folder() / "incoming"; }
fs::path incoming_lock(const Store& store) { return store.lock_file(".incoming"); }

os::FileLock lock_incoming(const Store& store) {
  store.create();
  clear_incoming(store);
  return os::FileLock(incoming_lock(store), {}, os::FileLock::Mode::kShared);
}

}  // namespace

std::function<void(const std::string&)> say_waiting(std::string doing) {
  return [doing = std::move(doing)](const std::string& holder) {
    std::fprintf(stderr, "waiting for %s, which is %s\n", holder.c_str(), doing.c_str());
  };
}

Lease::~Lease() {
  if (!lock_) return;
  lock_.reset();
  folder_.reset();
  // After a failure the next run, or gc, tries again.
  if_possible([&] { clear_replaced(store_); });
}

void Lease::renew() {
  if (lock_ || !store_.is_writable()) return;
  const os::FileLock gate = lock_gate(store_);
  const fs::path file = folder_.emplace(store_.own_folder() / "leases") / kLeaseFile;
  fs::permissions(folder_->path(), fs::perms{0755}, fs::perm_options::add);
  // The lock writes its holder as the first line.
  lock_.emplace(file);
  os::append_file(file, join(directories_, "\n") + "\n");
}

Leases::Leases(const Store& store) : gate_(lock_gate(store)) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(store.own_folder() / "leases", ignored)) {
    if (!os::is_locked(entry.path() / kLeaseFile)) {
      fs::remove_all(entry.path(), ignored);
      continue;
    }
    const Strings text = lines(os::read_or_empty(entry.path() / kLeaseFile));
    for (size_t i = 1; i < text.size(); ++i) {
      holders_[text[i]] = text[0];
      names_.insert(package_of(text[i]));
    }
  }
}

void clear_incoming(const Store& store) {
  if (entries_of(incoming_folder(store)).empty()) return;
  os::make_folders(incoming_lock(store).parent_path());
  const os::Fd lock = os::open_file(incoming_lock(store), O_RDWR | O_CREAT, 0666);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
  for (const fs::path& folder : entries_of(incoming_folder(store))) os::remove_tree(folder);
}

Incoming::Incoming(const Store& store) : lock_(lock_incoming(store)), folder_(incoming_folder(store)) {}

}  // namespace bld::store
