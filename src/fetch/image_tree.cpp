#include <fmt/format.h>
#include <array>
#include "base/error.hpp"
#include "base/hash.hpp"
#include "fetch/image_parts.hpp"
#include "os/access.hpp"
#include "os/interrupt.hpp"
#include "os/sysroot.hpp"

namespace bld::fetch {
namespace {

constexpr std::array kStateFolders{"dev", "proc", "run", "sys", "tmp"};

// In order, and a folder before its entries. Those folders may be mounts of a running system.
void walk_system(const fs::path& top, const fs::path& relative, const auto& visit) {
  os::throw_if_interrupted();
  std::error_code unreadable;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(top / relative, unreadable), {});
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = relative / entry.path().filename();
    visit(name, entry);
    if (!entry.is_symlink(unreadable) && entry.is_directory(unreadable) && !contains(kStateFolders, name.native()))
      walk_system(top, name, visit);
  }
}

}  // namespace

void settle_system(const fs::path& folder) {
  for (const auto& name : kStateFolders) {
    os::remove_tree(folder / name);
    fs::create_directory(folder / name);
    fs::permissions(folder / name, fs::perms{0755});
  }

  for (const fs::path name : os::list_tree(folder)) {
    const fs::path path = folder / name;
    if (!fs::is_symlink(path)) continue;
    const fs::path text = fs::read_symlink(path);
    const fs::path from = "/" / name.parent_path();
    if (text.is_relative() && *(name.parent_path() / text).lexically_normal().begin() != "..") continue;
    fs::remove(path);
    fs::create_symlink(os::absolute_path(from / text).lexically_relative(from), path);
  }
}

std::string stamp_of_system(const fs::path& path) {
  Sha256 hash;
  hash.update(path.native() + os::stamp_of(path));
  walk_system(path, "", [&](const fs::path& name, const fs::directory_entry& entry) {
    struct stat status {};
    if (contains(kStateFolders, name.native()) || ::lstat(entry.path().c_str(), &status) != 0) return;
    hash.update(fmt::format("{} {} {}.{} {}\n", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                            status.st_ctim.tv_nsec, name.native()));
  });
  return hash.finish();
}

void copy_system(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  walk_system(from, "", [&](const fs::path& name, const fs::directory_entry& entry) {
    std::error_code unreadable;
    const auto status = entry.symlink_status(unreadable);
    if (fs::is_symlink(status)) return fs::copy_symlink(entry, to / name);
    if (fs::is_directory(status)) {
      fs::create_directory(to / name);
    } else if (fs::is_regular_file(status) && ::access(entry.path().c_str(), R_OK) == 0) {
      fs::copy_file(entry, to / name);
      // Python holds it against its byte code.
      fs::last_write_time(to / name, entry.last_write_time());
    } else {
      return;
    }
    fs::permissions(to / name,
                    (status.permissions() & fs::perms{0755}) | fs::perms{fs::is_directory(status) ? 0700U : 0600U});
  });
}

void require_usable_system(const fs::path& folder) {
  const os::Sysroot system(folder, {});
  if (!fs::exists(folder / "usr")) throw Error::failure("it holds no Linux system, as it has no folder usr");
  if (system.machine() == kOtherMachine) throw Error::failure("it is for a machine that bld does not know");
  Strings missing{"/bin/bash", "/bin/sh", "/usr/bin/env", std::string(system.machine().loader)};
  std::erase_if(missing, [&](const auto& path) { return fs::exists(system.on_disk(path)); });
  for (const char* name : {"cp", "rm", "sed", "grep", "find"}) {
    if (!system.has_program(name, "/usr/bin:/bin")) missing.emplace_back(name);
  }
  if (!missing.empty())
    throw Error::failure("it lacks " + join(missing, ", "))
        .hint("an image needs glibc, bash, coreutils, findutils, grep and sed");
}

}  // namespace bld::fetch
