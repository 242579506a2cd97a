#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>

#include "base/text.hpp"
#include "os/fd.hpp"

namespace bld {
namespace fs = std::filesystem;
}

namespace bld::os {

// Opens with O_CLOEXEC, or throws.
Fd open_file(const fs::path& path, int flags, unsigned mode = 0644);
void write_all(int fd, std::string_view bytes, const fs::path& name);

std::string read_file(const fs::path& path);
// Nothing if the file does not exist.
std::optional<std::string> read_if_exists(const fs::path& path);
inline std::string read_or_empty(const fs::path& path) { return read_if_exists(path).value_or(""); }

// Writes beside the target and renames, so a reader sees the old file or the new. Makes the folders.
void write_file(const fs::path& path, std::string_view bytes, unsigned mode = 0644);
// Writes a file that the user named. A link, pipe or device, such as /dev/stdout, is written to, not replaced.
void write_output_file(const fs::path& path, std::string_view bytes);
// The same, piece by piece.
class NewFile {
 public:
  explicit NewFile(fs::path path);
  ~NewFile();

  int fd() const { return fd_.get(); }
  void write(std::string_view bytes) const { write_all(fd(), bytes, path_); }
  void commit(unsigned mode);

 private:
  fs::path path_;
  std::string temporary_;
  Fd fd_;
};

void append_file(const fs::path& path, std::string_view bytes);
// The last lines of a file of any size.
Strings tail(const fs::path& path, size_t count);

// Whether a group works together in it: it is setgid, and the group may write.
bool is_shared(const fs::path& folder);
// With those above it. In a shared folder they are shared too, whatever the umask.
void make_folders(const fs::path& path);
unsigned mode_of(const fs::path& path);
// All zero if there is nothing. `look` may be ::lstat.
struct stat status_of(const fs::path& path, int (*look)(const char*, struct stat*) = ::stat);

// True for a dangling link too.
inline bool is_present(const fs::path& path) { return status_of(path, ::lstat).st_mode != 0; }
// These two follow no link.
inline bool is_real_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }
inline bool is_real_file(const fs::path& path) { return fs::is_regular_file(fs::symlink_status(path)); }
// Follows links.
bool is_readable_file(const fs::path& path);
// By name alone. A folder is within itself.
bool is_within(const fs::path& path, const fs::path& folder);
// Absolute and normal, with no slash at the end. Follows no link.
fs::path absolute_path(const fs::path& path);
// Everything below `folder`, relative to it, sorted, with a folder before its contents. Follows no link.
Strings list_tree(const fs::path& folder);
// Sorted. A folder that is missing or unreadable has none.
std::vector<fs::path> entries_of(const fs::path& folder);
// Also removes read-only folders. A missing path is fine.
void remove_tree(const fs::path& path);
// Removes the folder and those above it, up to `top`, as far as they are empty.
void remove_empty_folders(fs::path folder, const fs::path& top);
// The time of modification. Follows no link, and ignores a failure.
void set_time(const fs::path& path, timespec time);
// Keeps links, modes and modification times, which make relies on. `from` may be a single file.
void copy_tree(const fs::path& from, const fs::path& to);
void link_or_copy(const fs::path& from, const fs::path& to);
// Returns when the file, or the folder with all that is in it, is on the disk.
void sync_tree(const fs::path& path);

std::string sha256_file(const fs::path& path);
// Of a file's bytes, or of a folder's names, contents, links and executable bits. Leaves out `.git`.
std::string sha256_tree(const fs::path& path);

// Call it before there are threads.
void set_spare_programs(const fs::path& folder);
// Searches a colon-separated list; by default $PATH, and then the folder of spare programs.
std::optional<fs::path> find_program(const std::string& name, const std::optional<std::string>& search_path = {});
// Empty if unset.
std::string get_env(const char* name);

class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return size_ > 0 ? std::string_view(static_cast<char*>(data_), size_) : small_; }

 private:
  std::string small_;  // a small file is cheaper to read than to map
  void* data_ = nullptr;
  size_t size_ = 0;
};

// A fresh folder, removed with its contents at the end of the scope.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = fs::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

// Of list_tree(), the regular files.
Strings regular_files(const fs::path& tree);

}  // namespace bld::os
