#include "store/lease.hpp"

#include <cstdio>

#include "store/swap.hpp"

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

}  // namespace

std::function<void(const std::string&)> say_waiting(std::string doing) {
  return [doing = std::move(doing)](const std::string& holder) {
    std::fprintf(stderr, "waiting for %s, which is %s\n", holder.c_str(), doing.c_str());
  };
}

Lease::Lease(const Store& store, Strings directories) : store_(store), directories_(std::move(directories)) { renew(); }

Lease::~Lease() {
  if (!lock_) return;
  lock_.reset();
  folder_.reset();
  try {
    clear_replaced(store_);
  } catch (const std::exception&) {
    // The next run, or gc, tries again.
  }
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
    const Strings text = lines(os::read_if_exists(entry.path() / kLeaseFile).value_or(""));
    for (size_t i = 1; i < text.size(); ++i) {
      holders_[text[i]] = text[0];
      names_.insert(package_of(text[i]));
    }
  }
}

}  // namespace bld::store
