#include "os/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace bld::os {
namespace {

void read_chunks(int fd, const fs::path& name, auto&& consume) {
  std::array<char, 65536> buffer;
  for (;;) {
    const ssize_t count = ::read(fd, buffer.data(), buffer.size());
    if (count == 0) return;
    if (count < 0 && errno != EINTR) throw Error::system("cannot read " + name.string());
    if (count > 0) consume(std::string_view(buffer.data(), static_cast<size_t>(count)));
  }
}

std::string read_rest(int fd, const fs::path& name) {
  std::string bytes;
  read_chunks(fd, name, [&](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

std::string spare_programs;

}  // namespace

Fd open_file(const fs::path& path, int flags, unsigned mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) throw Error::system("cannot open " + path.string());
  // Such as a lock, which the next member of the group must open too.
  if ((flags & O_CREAT) != 0 && (mode & S_IWGRP) != 0 && is_shared(path.parent_path())) ::fchmod(fd.get(), 0664);
  return fd;
}

void write_all(int fd, std::string_view bytes, const fs::path& name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw Error::system("cannot write " + name.string());
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

std::string read_file(const fs::path& path) { return read_rest(open_file(path, O_RDONLY).get(), path); }

std::optional<std::string> read_if_exists(const fs::path& path) {
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (fd) return read_rest(fd.get(), path);
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  throw Error::system("cannot open " + path.string());
}

NewFile::NewFile(fs::path path) : path_(std::move(path)), temporary_(path_.parent_path() / ".bld-XXXXXX") {
  make_folders(path_.parent_path());
  fd_ = Fd(::mkostemp(temporary_.data(), O_CLOEXEC));
  if (!fd_) throw Error::system("cannot write " + path_.string());
}

NewFile::~NewFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void NewFile::commit(unsigned mode) {
  if (::fchmod(fd(), mode) != 0 || ::rename(temporary_.c_str(), path_.c_str()) != 0)
    throw Error::system("cannot write " + path_.string());
  temporary_.clear();
}

void write_file(const fs::path& path, std::string_view bytes, unsigned mode) {
  NewFile file(path);
  file.write(bytes);
  file.commit(mode);
}

void write_output_file(const fs::path& path, std::string_view bytes) {
  if (!is_present(path) || is_real_file(path)) return write_file(absolute_path(path), bytes);
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, path);
}

struct stat status_of(const fs::path& path, int (*look)(const char*, struct stat*)) {
  struct stat status {};
  look(path.c_str(), &status);
  return status;
}

bool is_shared(const fs::path& folder) {
  const mode_t mode = status_of(folder).st_mode;
  return (mode & S_ISGID) != 0 && (mode & S_IWGRP) != 0;
}

void make_folders(const fs::path& path) {
  std::error_code unreadable;
  if (path.empty() || fs::is_directory(path, unreadable)) return;
  const fs::path parent = path.parent_path();
  make_folders(parent);
  if (fs::create_directory(path) && is_shared(parent)) ::chmod(path.c_str(), mode_of(parent) & 02775U);
}

unsigned mode_of(const fs::path& path) { return static_cast<unsigned>(fs::status(path).permissions()); }

void append_file(const fs::path& path, std::string_view bytes) {
  make_folders(path.parent_path());
  write_all(open_file(path, O_WRONLY | O_CREAT | O_APPEND).get(), bytes, path);
}

Strings tail(const fs::path& path, size_t count) {
  constexpr off_t kWindow = 65536;
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return {};
  ::lseek(fd.get(), std::max<off_t>(0, ::lseek(fd.get(), 0, SEEK_END) - kWindow), SEEK_SET);
  Strings all = lines(read_rest(fd.get(), path));
  if (all.size() > count) all.erase(all.begin(), all.end() - static_cast<std::ptrdiff_t>(count));
  return all;
}

bool is_readable_file(const fs::path& path) {
  std::error_code missing;
  return fs::is_regular_file(path, missing) && ::access(path.c_str(), R_OK) == 0;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

fs::path absolute_path(const fs::path& path) {
  const fs::path normal = fs::absolute(path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

static Strings list_tree_if(const fs::path& folder, bool (*counts)(const fs::directory_entry&)) {
  const size_t start = (folder / "").native().size();
  Strings names;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (counts(entry)) names.push_back(entry.path().native().substr(start));
  }
  std::ranges::sort(names);
  return names;
}

Strings list_tree(const fs::path& folder) {
  return list_tree_if(folder, [](const fs::directory_entry&) { return true; });
}

// An entry knows its type from the listing, which spares a call of stat for each file.
Strings regular_files(const fs::path& tree) {
  return list_tree_if(tree, [](const auto& entry) { return !entry.is_symlink() && entry.is_regular_file(); });
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code missing;
  std::vector<fs::path> entries(fs::directory_iterator(folder, missing), {});
  std::ranges::sort(entries);
  return entries;
}

void remove_tree(const fs::path& path) {
  if (is_real_folder(path)) {
    ::chmod(path.c_str(), 0700);
    for (const auto& entry : fs::directory_iterator(path)) remove_tree(entry.path());
  }
  fs::remove(path);
}

void remove_empty_folders(fs::path folder, const fs::path& top) {
  while (folder != top && ::rmdir(folder.c_str()) == 0) folder = folder.parent_path();
}

void set_time(const fs::path& path, timespec time) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, time}};
  ::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

void copy_tree(const fs::path& from, const fs::path& to) {
  struct stat status {};
  if (::lstat(from.c_str(), &status) != 0) throw Error::system("cannot copy " + from.string());
  if (S_ISDIR(status.st_mode)) {
    make_folders(to);
    for (const auto& entry : fs::directory_iterator(from)) copy_tree(entry.path(), to / entry.path().filename());
    ::chmod(to.c_str(), (status.st_mode & 0777U) | 0700U);
  } else if (S_ISLNK(status.st_mode)) {
    fs::remove(to);
    fs::copy_symlink(from, to);
  } else if (S_ISREG(status.st_mode)) {
    fs::remove(to);
    std::error_code failure;
    fs::copy_file(from, to, failure);
    // Between file systems, libstdc++ reports every failed write as EIO.
    const bool full = failure == std::errc::io_error && fs::space(to).available == 0;
    errno = full ? ENOSPC : failure.value();
    if (failure) throw Error::system("cannot copy " + from.string() + " to " + to.string());
  } else {
    return;
  }
  const std::array<timespec, 2> times{status.st_atim, status.st_mtim};
  ::utimensat(AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  if (::link(from.c_str(), to.c_str()) != 0) copy_tree(from, to);
}

void sync_tree(const fs::path& path) {
  std::vector<fs::path> all{path};
  if (is_real_folder(path)) all.insert(all.end(), fs::recursive_directory_iterator(path), {});
  // This also waits for the writes of others, which is still quicker than a flush for each of so many files.
  constexpr size_t kMostFlushes = 2000;
  if (all.size() > kMostFlushes) {
    if (::syncfs(open_file(path, O_RDONLY).get()) != 0) throw Error::system("cannot write " + path.string());
    return;
  }
  // With all the writes under way first, one commit of the journal serves every file.
  for (const bool wait : {false, true}) {
    for (const fs::path& next : all) {
      const Fd fd(::open(next.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
      if (fd && !wait) ::sync_file_range(fd.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
      if (fd && wait && ::fsync(fd.get()) != 0 && errno != EINVAL) throw Error::system("cannot write " + next.string());
    }
  }
}

std::string sha256_file(const fs::path& path) {
  Sha256 hash;
  read_chunks(open_file(path, O_RDONLY).get(), path, [&](std::string_view chunk) { hash.update(chunk); });
  return hash.finish();
}

std::string sha256_tree(const fs::path& path) {
  if (!fs::is_directory(path)) return sha256_file(path);
  Sha256 hash;
  for (const auto& name : list_tree(path)) {
    if (has_text("/" + name + "/", "/.git/")) continue;
    const auto status = fs::symlink_status(path / name);
    std::string content = "folder";
    if (fs::is_symlink(status)) {
      content = "link " + fs::read_symlink(path / name).string();
    } else if (fs::is_regular_file(status)) {
      const bool executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
      content = (executable ? "program " : "file ") + sha256_file(path / name);
    }
    hash.update(name + '\0' + content + '\0');
  }
  return hash.finish();
}

void set_spare_programs(const fs::path& folder) { spare_programs = folder; }

std::optional<fs::path> find_program(const std::string& name, const std::optional<std::string>& search_path) {
  for (const auto& folder : words(search_path.value_or(get_env("PATH") + ":" + spare_programs), ":")) {
    fs::path candidate = fs::path(folder) / name;
    if (::access(candidate.c_str(), X_OK) == 0 && !fs::is_directory(candidate)) return candidate;
  }
  return std::nullopt;
}

std::string get_env(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

MappedFile::MappedFile(const fs::path& path) {
  const Fd fd = open_file(path, O_RDONLY);
  constexpr off_t kLargestRead = 32768;
  const off_t size = ::lseek(fd.get(), 0, SEEK_END);
  if (size <= 0) return;
  if (size <= kLargestRead) {
    small_.resize(static_cast<size_t>(size));
    if (::pread(fd.get(), small_.data(), small_.size(), 0) != size) throw Error::system("cannot read " + path.string());
    return;
  }
  data_ = ::mmap(nullptr, static_cast<size_t>(size), PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (data_ == MAP_FAILED) throw Error::system("cannot read " + path.string());
  size_ = static_cast<size_t>(size);
}

MappedFile::~MappedFile() {
  if (size_ > 0) ::munmap(data_, size_);
}

TempDir::TempDir(const fs::path& parent) {
  make_folders(parent);
  std::string name = parent / "bld-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw Error::system("cannot make a folder in " + parent.string());
  path_ = name;
  if (is_shared(parent)) ::chmod(name.c_str(), 02770);
}

TempDir::~TempDir() {
  try {
    remove_tree(path_);
  } catch (const fs::filesystem_error&) {
    // A leftover folder is no reason to end the program.
  }
}

}  // namespace bld::os
