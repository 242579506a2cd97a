#pragma once

#include <functional>
#include <unordered_map>

#include "os/access.hpp"

namespace bld::trace {

// Follows a path as the kernel does, and reports each link on the way and what is at the end.
class PathWalker {
 public:
  explicit PathWalker(std::function<void(os::Access)> see) : see_(std::move(see)) {}

  // `use` has an absolute path and no stamp. With `is_fixed`, the folders on the way are taken not to change, so each
  // is walked only once. Returns what it has reported last.
  os::Access follow(os::Access use, bool is_fixed);

 private:
  struct Place {
    std::string path;  // empty for the top folder
    std::string stamp;
  };

  Place walk(const std::string& path);
  Place walk_folder(const std::string& path);

  std::function<void(os::Access)> see_;
  std::unordered_map<std::string, Place> folders_;
  bool is_fixed_ = false;
  bool by_loader_ = false;
  int links_left_ = 0;
};

}  // namespace bld::trace
