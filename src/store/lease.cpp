#include "store/lease.hpp"

namespace bld::store {
namespace {

// No package's name starts with a dot.
constexpr const char* kLeaseGate = ".leases";
constexpr const char* kLeaseFile = "lease";

}  // namespace

Lease::Lease(const Store& store, Strings directories) : store_(store), directories_(std::move(directories)) { renew(); }

void Lease::renew() {
  if (lock_ || !store_.is_writable()) return;
  const os::FileLock gate(store_.lock_file(kLeaseGate));
  const fs::path file = folder_.emplace(store_.own_folder() / "leases") / kLeaseFile;
  fs::permissions(folder_->path(), fs::perms{0755});
  // The lock writes its holder as the first line.
  lock_.emplace(file);
  os::append_file(file, join(directories_, "\n") + "\n");
}

Leases::Leases(const Store& store) : gate_(store.lock_file(kLeaseGate)) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(store.own_folder() / "leases", ignored)) {
    if (!os::is_locked(entry.path() / kLeaseFile)) {
      fs::remove_all(entry.path(), ignored);
      continue;
    }
    const Strings text = lines(os::read_if_exists(entry.path() / kLeaseFile).value_or(""));
    for (size_t i = 1; i < text.size(); ++i) {
      holders_[text[i]] = text[0];
      names_.insert(fs::path(text[i]).parent_path().filename());
    }
  }
}

std::string Leases::holder(const fs::path& directory) const {
  const auto found = holders_.find(directory);
  return found == holders_.end() ? "" : found->second;
}

}  // namespace bld::store
