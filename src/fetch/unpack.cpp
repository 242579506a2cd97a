// libarchive only reads here. Its own disk writer changes the umask and at times the working folder, and both
// belong to all threads.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <deque>
#include <map>
#include <set>

#include "base/error.hpp"
#include "fetch/archive.hpp"
#include "fetch/archive_streams.hpp"

namespace bld::fetch {
namespace {

class Unpacker {
 public:
  Unpacker(const fs::path& archive, fs::path folder, const UnpackLimits& limits, bool layer)
      : archive_(archive), top_(std::move(folder)), tally_(limits), layer_(layer) {}

  void run() {
    bool looked_ahead = false;
    while (archive_entry* entry = reader_.next_entry()) {
      tally_.add_entry(declared_size(entry));
      // Reading a large archive twice costs less than filling the disk before the refusal.
      if (tally_.is_large() && !std::exchange(looked_ahead, true)) check_members(archive_, tally_.limits());
      const char* name = archive_entry_pathname(entry);
      if (name == nullptr) throw Error::failure("the name of an entry cannot be read");
      name_ = name;
      extract(entry);
    }
    // Last, because filling a folder changes its time.
    for (const auto& [path, time] : folder_times_) os::set_time(path, time);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const { throw Error::failure("'{}' {}", name_, why); }

  void check(bool done) const {
    if (!done) throw Error::system(fmt::format("cannot make '{}'", name_));
  }

  // The real folder that `parts` name, made if missing. Links are followed only while they stay inside.
  fs::path enter(const Strings& parts) {
    constexpr int kMaxLinks = 40;
    std::deque<std::string> left(parts.begin(), parts.end());
    fs::path path = top_;
    for (int links = 0; !left.empty();) {
      const std::string part = std::move(left.front());
      left.pop_front();
      if (part == ".") continue;
      if (part == "..") {
        if (path == top_) refuse("leads outside the folder, through a link");
        path = path.parent_path();
        continue;
      }
      path /= part;
      struct stat status {};
      if (::lstat(path.c_str(), &status) != 0) {
        tally_.add_bytes(4096);
        check(::mkdir(path.c_str(), 0755) == 0);
      } else if (S_ISLNK(status.st_mode)) {
        const std::string target = fs::read_symlink(path);
        if (target.starts_with('/') && !layer_) refuse("leads outside the folder, through a link");
        if (++links > kMaxLinks) refuse("leads through a loop of links");
        const Strings more = words(target, "/");
        left.insert(left.begin(), more.begin(), more.end());
        path = target.starts_with('/') ? top_ : path.parent_path();
      }
    }
    return path;
  }

  // Where a member goes. A leading slash is dropped, as tar does. The last component is not followed.
  fs::path locate(std::string_view name) {
    Strings parts = words(name, "/");
    std::erase(parts, ".");
    if (contains(parts, "..")) refuse("leads outside the folder");
    if (parts.empty()) return top_;
    const std::string last = parts.back();
    parts.pop_back();
    if (last_folder_.empty() || parts != last_parts_) {
      last_folder_ = enter(parts);
      last_parts_ = parts;
    }
    return last_folder_ / last;
  }

  // A later member replaces an earlier one, and is never written through it.
  void make_room(const fs::path& path) {
    if (!os::is_present(path)) return;
    layer_ ? os::remove_tree(path) : check(::remove(path.c_str()) == 0);
    folder_times_.erase(path);
    last_folder_.clear();
  }

  // Takes out what the earlier layers have put there.
  void white_out(const fs::path& path) {
    if (!made_.contains(path)) return make_room(path);
    if (os::is_real_folder(path)) white_out_entries(path);
  }

  void white_out_entries(const fs::path& folder) {
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(folder), {})) white_out(entry);
  }

  // Returns whether that is all there is to do for it.
  bool take_as_part_of_layer(archive_entry* entry, const fs::path& path) {
    constexpr std::string_view kWhiteout = ".wh.";
    const std::string name = path.filename();
    for (fs::path part = path; part != top_ && made_.insert(part).second;) part = part.parent_path();
    if (path != top_ && name.starts_with(kWhiteout)) {
      const std::string gone = name.substr(kWhiteout.size());
      if (gone.empty() || gone == "." || gone == "..") refuse("is a whiteout for no file");
      gone == ".wh..opq" ? white_out_entries(path.parent_path()) : white_out(path.parent_path() / gone);
      return true;
    }
    return archive_entry_hardlink(entry) == nullptr &&
           !contains(std::array<unsigned, 3>{AE_IFREG, AE_IFDIR, AE_IFLNK}, archive_entry_filetype(entry));
  }

  void extract(archive_entry* entry) {
    const fs::path path = locate(name_);
    if (layer_ && take_as_part_of_layer(entry, path)) return;
    const auto type = archive_entry_filetype(entry);
    // A build copies these modes into the package, which others must be able to use.
    const mode_t mode = layer_ ? (archive_entry_perm(entry) & 0755U) | (type == AE_IFDIR ? 0700U : 0600U)
                        : type == AE_IFDIR || (archive_entry_perm(entry) & S_IXUSR) != 0
                            ? 0755
                            : (archive_entry_perm(entry) & 0755U) | 0444U;
    const timespec time{archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
    if (path == top_) {
      if (type != AE_IFDIR) refuse("is a file without a name");
    } else if (const char* other = archive_entry_hardlink(entry)) {
      const fs::path original = locate(other);
      if (original == path) return;
      make_room(path);
      link_member(original, path);
    } else if (type == AE_IFDIR) {
      if (!os::is_real_folder(path)) {
        make_room(path);
        check(::mkdir(path.c_str(), 0700) == 0);
      }
      check(::chmod(path.c_str(), mode) == 0);
      folder_times_[path] = time;
    } else {
      make_room(path);
      if (type == AE_IFREG) {
        write_file(entry, path, mode);
      } else if (type == AE_IFLNK && archive_entry_symlink(entry) != nullptr) {
        check(::symlink(archive_entry_symlink(entry), path.c_str()) == 0);
      } else if (type == AE_IFIFO) {
        check(::mkfifo(path.c_str(), mode) == 0);
      } else {
        refuse("is a device or another special file");
      }
      os::set_time(path, time);
    }
  }

  // AFS has no hard links between folders, and some file systems have none at all. Unlike os::link_or_copy, this
  // counts a copy against the limit, and refuses to copy a folder.
  void link_member(const fs::path& original, const fs::path& path) {
    if (::linkat(AT_FDCWD, original.c_str(), AT_FDCWD, path.c_str(), 0) == 0) return;
    const int refusal = errno;
    struct stat status {};
    check(::lstat(original.c_str(), &status) == 0);
    errno = refusal;
    check(S_ISREG(status.st_mode) || S_ISLNK(status.st_mode));
    tally_.add_bytes(static_cast<std::uint64_t>(status.st_size));
    os::copy_tree(original, path);
  }

  void write_file(archive_entry* entry, const fs::path& path, mode_t mode) {
    std::uint64_t size = declared_size(entry);
    const os::Fd fd = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    while (const auto block = reader_.next_block()) {
      const std::uint64_t end = std::max(size, block->offset + block->bytes.size());
      tally_.add_bytes(end - size);
      size = end;
      check(::lseek(fd.get(), static_cast<off_t>(block->offset), SEEK_SET) >= 0);
      os::write_all(fd.get(), block->bytes, path);
    }
    check(::ftruncate(fd.get(), static_cast<off_t>(size)) == 0 && ::fchmod(fd.get(), mode) == 0);
  }

  const fs::path& archive_;
  ArchiveReader reader_{archive_, ArchiveReader::Mode::kMembers};
  fs::path top_;
  Tally tally_;
  bool layer_;
  std::set<fs::path> made_;  // by this layer
  std::string name_;         // of the current member
  Strings last_parts_;
  fs::path last_folder_;  // enter(last_parts_), or empty
  std::map<std::string, timespec> folder_times_;
};

void unpack_as(const fs::path& archive, const fs::path& folder, const UnpackLimits& limits, bool layer) {
  fs::create_directories(folder);
  try {
    Unpacker(archive, fs::canonical(folder), limits, layer).run();
  } catch (const Error& error) {
    throw Error::failure("cannot unpack {}: {}", archive.string(), error.what());
  }
}

}  // namespace

void unpack(const fs::path& archive, const fs::path& folder, const UnpackLimits& limits) {
  unpack_as(archive, folder, limits, false);
}

fs::path top_folder_of(const fs::path& unpacked) {
  std::vector<fs::path> entries(fs::directory_iterator(unpacked), {});
  std::erase_if(entries, [](const fs::path& entry) {
    return entry.filename().native().starts_with('.') || entry.filename() == "__MACOSX";
  });
  return entries.size() == 1 && os::is_real_folder(entries[0]) ? entries[0] : unpacked;
}

void unpack_layer(const fs::path& archive, const fs::path& folder) { unpack_as(archive, folder, {}, true); }

}  // namespace bld::fetch
