#pragma once

#include <functional>

#include "os/files.hpp"

namespace bld::os {

// A lock between processes and threads. The kernel drops it when its holder dies, so none goes stale.
class FileLock {
 public:
  enum class Mode { kExclusive, kShared };

  // Waits for the lock. If it has to, it first calls `on_wait` with "process N on HOST".
  explicit FileLock(const fs::path& path, const std::function<void(const std::string&)>& on_wait = {},
                    Mode mode = Mode::kExclusive);

 private:
  Fd fd_;
};

// Whether the file exists and someone holds an exclusive lock on it.
bool is_locked(const fs::path& path);

}  // namespace bld::os
