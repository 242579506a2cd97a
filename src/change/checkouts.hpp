#pragma once

#include "os/files.hpp"

namespace bld::change {

// Scratch copies of the repository that holds the current folder, which is only read.
class Checkouts {
 public:
  Checkouts();

  const fs::path& repository() const { return repository_; }
  bool has_uncommitted_changes() const;
  // The full name of a commit. `option` is where the user gave it.
  std::string resolve(const std::string& ref, const std::string& option) const;

  // `base` with `others` merged on top, in a folder of its own. A conflict is a failure.
  void make(const std::string& side, const std::string& base, const Strings& others) const;
  // A path of the repository, in that side's copy. Any other stays as it is.
  fs::path in_copy(const std::string& side, const fs::path& path) const;
  // A path that was resolved from within that side's copy, as if it had been resolved from the repository.
  fs::path real(const std::string& side, const fs::path& path) const;

  // A folder that ends with the copies.
  fs::path scratch(const std::string& name) const { return scratch_ / name; }

 private:
  fs::path repository_;
  os::TempDir scratch_;
};

}  // namespace bld::change
