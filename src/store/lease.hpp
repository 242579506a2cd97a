#pragma once

#include <set>

#include "os/lock.hpp"
#include "store/store.hpp"

namespace bld::store {

// For a lock that is taken outside any build. Prints "waiting for process N on HOST, which is `doing`".
std::function<void(const std::string&)> say_waiting(std::string doing);

// The name of the lock that `bld gc` and `bld remove` hold. No package's name starts with a dot.
constexpr const char* kUpkeepLock = ".upkeep";

// Tells other runs which prefixes this one relies on or is making. It ends with its process.
class Lease {
 public:
  // `directories` are relative to the root. Take it before looking at what is installed.
  Lease(const Store& store, Strings directories);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  // Deletes the replaced prefixes that were kept for this run alone.
  ~Lease();

  // Nothing is held in a root that is missing or read-only, so call this after making the root.
  void renew();

 private:
  const Store& store_;
  Strings directories_;
  std::optional<os::TempDir> folder_;
  std::optional<os::FileLock> lock_;
};

// The leases of all runs. No new one is taken while this object lives.
class Leases {
 public:
  explicit Leases(const Store& store);

  // "process N on HOST", or nothing.
  std::string holder(const fs::path& directory) const {
    return holders_.contains(directory) ? holders_.at(directory) : "";
  }
  bool empty() const { return names_.empty(); }
  bool covers_name(const std::string& name) const { return names_.contains(name); }

 private:
  os::FileLock gate_;
  std::map<fs::path, std::string> holders_;
  std::set<std::string> names_;
};

}  // namespace bld::store
