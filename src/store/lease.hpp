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
  Lease(const Store& store, Strings directories) : store_(store), directories_(std::move(directories)) { renew(); }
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

// A scratch folder in the root, for artifacts that wait to be installed. It clears up after runs that were killed.
class Incoming {
 public:
  explicit Incoming(const Store& store);

  fs::path operator/(const fs::path& name) const { return folder_ / name; }

 private:
  os::FileLock lock_;  // shared by the runs that have such a folder
  os::TempDir folder_;
};

// Deletes the folders of killed runs, unless a run has one now.
void clear_incoming(const Store& store);

// How a finished tree becomes a prefix. Another run's sandbox may have the earlier one mounted, and would see it
// empty if it were deleted. So it waits in .bld/replaced until no lease covers its package.

// Puts `staged` in place of any earlier prefix in a single step. The caller holds a lease and the package's lock.
void swap_in(const Store& store, const fs::path& staged, const fs::path& directory);

// Puts `place` at `prefix`, and what was there, if anything, at `place`.
void exchange(const fs::path& place, const fs::path& prefix);

// Puts back a prefix that a killed swap had moved aside. The caller holds the package's lock.
void recover(const Store& store, const fs::path& directory);
// The same for every prefix that no run is at work on.
void recover_all(const Store& store, const Leases& leases);

// Deletes the earlier prefixes that no run can be using. What it cannot delete is left for the next call.
void clear_replaced(const Store& store);

}  // namespace bld::store
