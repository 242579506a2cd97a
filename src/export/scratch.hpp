#pragma once

#include "os/lock.hpp"

namespace bld::exports {

// A fresh folder beside an export's output, so that the result can be renamed into place. A killed export cannot
// remove its own, so each new one removes those whose lock nobody holds any more.
class Scratch {
 public:
  explicit Scratch(const fs::path& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return files_; }
  fs::path operator/(const fs::path& name) const { return files_ / name; }

 private:
  os::TempDir folder_;
  fs::path files_;
  std::optional<os::FileLock> lock_;
};

}  // namespace bld::exports
