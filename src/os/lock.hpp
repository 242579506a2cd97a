#pragma once

#include <functional>

#include "os/files.hpp"

namespace bld::os {

// An exclusive lock between processes and threads. The kernel drops it when its holder dies, so none goes stale.
class FileLock {
 public:
  // Waits for the lock. If it has to, it first calls `on_wait` with "process N on HOST".
  explicit FileLock(const fs::path& path, const std::function<void(const std::string&)>& on_wait = {});

 private:
  Fd fd_;
};

}  // namespace bld::os
