#pragma once

#include <functional>

#include "os/files.hpp"

namespace bld::os {

// A lock between processes and threads. The kernel drops it when its holder dies, so none goes stale.
class FileLock {
 public:
  enum class Mode { kExclusive, kShared };

  // Waits for the lock, and tells `on_wait` of "process N on HOST"; without one, stderr, once the wait has grown long.
  explicit FileLock(const fs::path& path, const std::function<void(const std::string&)>& on_wait = {},
                    Mode mode = Mode::kExclusive);

 private:
  Fd fd_;
};

// Whether the file exists and someone holds an exclusive lock on it.
bool is_locked(const fs::path& path);

}  // namespace bld::os
