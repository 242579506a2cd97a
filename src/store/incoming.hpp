#pragma once

#include "os/lock.hpp"
#include "store/store.hpp"

namespace bld::store {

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

}  // namespace bld::store
