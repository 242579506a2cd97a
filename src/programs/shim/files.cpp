#include "programs/shim/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "os/fd.hpp"

namespace bld::shim {

std::optional<std::string> read_regular_file(const std::string& path, size_t most_bytes) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const os::Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(std::min(static_cast<size_t>(status.st_size), most_bytes), '\0');
  if (!fd || ::read(fd.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) return std::nullopt;
  return bytes;
}

bool append_to_file(const std::string& path, std::string_view bytes, unsigned mode) {
  const os::Fd fd(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, mode));
  if (!fd) return false;
  // O_APPEND alone is not atomic on NFS. Where there are no locks, it is all we have.
  ::flock(fd.get(), LOCK_EX);
  return write_bytes(fd.get(), bytes);
}

bool write_bytes(int fd, std::string_view bytes) {
  for (ssize_t count = 0; !bytes.empty(); bytes.remove_prefix(static_cast<size_t>(count))) {
    if ((count = ::write(fd, bytes.data(), bytes.size())) <= 0) return false;
  }
  return true;
}

Words names_in(const std::string& folder) {
  Words names;
  DIR* const open = ::opendir(folder.c_str());
  if (open == nullptr) return names;
  while (const dirent* entry = ::readdir(open)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(open);
  std::ranges::sort(names);
  return names;
}

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t length = ::readlink(path.c_str(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  return ::realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : "";
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_name(std::string_view path) { return std::string(path.substr(0, path.rfind('/'))); }

}  // namespace bld::shim
