#include "trace/path_walker.hpp"

#include "trace/quiet_calls.hpp"

namespace bld::trace {

using os::Access;

Access PathWalker::follow(Access use, bool is_fixed) {
  constexpr int kMostLinks = 40;
  links_left_ = kMostLinks;
  is_fixed_ = is_fixed;
  by_loader_ = use.by_loader;
  Place end = walk(use.path);
  use.path = end.path.empty() ? "/" : std::move(end.path);
  use.stamp = std::move(end.stamp);
  see_(use);
  return use;
}

PathWalker::Place PathWalker::walk(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return {"", std::string(Access::kFolder)};
  Place folder = walk_folder(path.substr(0, slash));
  const std::string name = path.substr(slash + 1);
  if (name.empty() || name == ".") return folder;
  if (name == "..") {
    if (folder.stamp == Access::kFolder) folder.path = folder.path.substr(0, folder.path.rfind('/'));
    return folder;
  }
  std::string next = folder.path + "/" + name;
  // The links in these folders mean another thing to each process.
  if (next.starts_with("/proc/self") || next.starts_with("/dev/")) return {next, std::string(Access::kSpecial)};
  struct stat status {};
  if (folder.stamp != Access::kFolder || !quiet_stat(next, status, AT_SYMLINK_NOFOLLOW) || links_left_ == 0) {
    return {std::move(next), std::string(Access::kAbsent)};
  }
  if (!S_ISLNK(status.st_mode)) return {std::move(next), os::stamp_of(status)};
  --links_left_;
  const std::string target = link_target(next);
  see_({Access::Kind::kLink, std::move(next), std::string(Access::kSpecial), by_loader_});
  return walk(target.starts_with('/') ? target : folder.path + "/" + target);
}

PathWalker::Place PathWalker::walk_folder(const std::string& path) {
  if (!is_fixed_) return walk(path);
  // What the loader passes through counts for less, so another program's way over the same links is reported again.
  const std::string key = by_loader_ ? "loader" + path : path;
  if (const auto known = folders_.find(key); known != folders_.end()) return known->second;
  Place folder = walk(path);
  if (folder.stamp == Access::kFolder) folders_.emplace(key, folder);
  return folder;
}

}  // namespace bld::trace
