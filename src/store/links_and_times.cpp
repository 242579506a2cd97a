#include "store/links_and_times.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <ctime>

#include "base/pyc.hpp"
#include "store/level_choice.hpp"

namespace bld::store {
namespace {

struct Inode {
  struct stat status {};
  Strings names;
};

std::map<ino_t, Inode> inodes_of(const fs::path& tree) {
  std::map<ino_t, Inode> inodes;
  for (const auto& name : os::list_tree(tree)) {
    struct stat status {};
    if (::lstat((tree / name).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    inodes.try_emplace(status.st_ino, Inode{status}).first->second.names.push_back(name);
  }
  return inodes;
}

void set_time(const fs::path& file, timespec time) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, time}};
  ::utimensat(AT_FDCWD, file.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace

HardLinks find_hard_links(const fs::path& tree) {
  HardLinks links;
  for (const auto& [number, inode] : inodes_of(tree)) {
    for (size_t i = 1; i < inode.names.size(); ++i) links[inode.names[i]] = inode.names[0];
  }
  return links;
}

HardLinks recorded_hard_links(const std::vector<FileEntry>& files) {
  HardLinks links;
  for (const FileEntry& file : files) {
    if (!file.same_as.empty()) links[file.path] = file.same_as;
  }
  return links;
}

HardLinks hard_links_within_folders(const std::vector<Manifest>& packages) {
  HardLinks links;
  for (const Manifest& package : packages) {
    for (const Artifact& artifact : package.variants) {
      const fs::path tree = package.tree(package.directory(), artifact.level);
      std::map<std::pair<std::string, fs::path>, fs::path> firsts;
      for (const FileEntry& file : artifact.files) {
        // For these, the file itself lies under another name.
        const bool is_moved = &artifact == package.variants.data() && contains(package.launchers, file.path);
        const fs::path path = tree / (is_moved ? mirrored(file.path) : fs::path(file.path));
        const auto [first, is_new] =
            firsts.try_emplace({file.same_as.empty() ? file.path : file.same_as, path.parent_path()}, path);
        if (!is_new && first->second.native() < path.native()) links[path] = first->second;
      }
    }
  }
  return links;
}

void restore_hard_links(const fs::path& tree, const HardLinks& links) {
  std::map<std::string, std::map<std::string, fs::path>> versions;  // by first name, then by digest
  for (const auto& [name, first] : links) {
    std::error_code gone;
    if (fs::equivalent(tree / name, tree / first, gone) || !fs::exists(tree / name) || !fs::exists(tree / first))
      continue;
    if (versions[first].empty()) versions[first][os::sha256_file(tree / first)] = tree / first;
    const auto [equal, is_new] = versions[first].try_emplace(os::sha256_file(tree / name), tree / name);
    if (is_new) continue;
    fs::remove(tree / name);
    os::link_or_copy(equal->second, tree / name);
  }
}

void give_one_time(const fs::path& prefix) {
  std::map<ino_t, Inode> inodes = inodes_of(prefix);
  timespec time{};
  std::erase_if(inodes, [&](const auto& entry) {
    const auto& [status, names] = entry.second;
    if (status.st_nlink > names.size() && status.st_mtime > time.tv_sec) time = status.st_mtim;
    return status.st_nlink > names.size();
  });
  if (time.tv_sec == 0) time.tv_sec = std::time(nullptr);
  for (const auto& [number, inode] : inodes) set_time(prefix / inode.names[0], time);
  // Python before 3.7 takes a compiled file only if its source has the very time that it names.
  for (const auto& [number, inode] : inodes) {
    const fs::path file = prefix / inode.names[0];
    const auto wanted = file.extension() == ".pyc" ? pyc::source_time(os::MappedFile(file).bytes()) : std::nullopt;
    if (wanted) set_time(pyc::source_of(file), {*wanted, 0});
  }
}

}  // namespace bld::store
