#include "plan/read_tracer.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "base/hash.hpp"
#include "os/files.hpp"

namespace bld::plan {
namespace {

std::string digest_if_readable(const std::string& path) {
  return ::access(path.c_str(), R_OK) == 0 && fs::is_regular_file(path) ? os::sha256_file(path) : "";
}

}  // namespace

ReadTracer::ReadTracer(const Settings& settings) {
  std::string layout;
  for (const fs::path& folder : settings.specs) list(folder, settings, layout);
  layout_digest_ = sha256(layout);
}

void ReadTracer::list(const fs::path& folder, const Settings& settings, std::string& layout) {
  folders_.push_back({folder, true});
  Strings paths;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) paths.push_back(entry.path());
  std::sort(paths.begin(), paths.end());
  for (const auto& path : paths) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode) &&
        (path.ends_with("/.git") || path == settings.root.native() || path == settings.cache_dir.native())) {
      folders_.push_back({path, false});
      continue;
    }
    layout.append(path).append({'\0', (status.st_mode & S_IXUSR) != 0 ? 'x' : '-'});
    if (S_ISLNK(status.st_mode)) layout.append("l").append(fs::read_symlink(path, unreadable)).push_back('\0');
    if (S_ISREG(status.st_mode)) layout += status.st_size == 0 ? 'e' : 'f';
    if (S_ISDIR(status.st_mode)) list(path, settings, layout += 'd');
  }
}

void ReadTracer::start() {
  if (!std::exchange(started_, true)) {
    events_ = os::Fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    for (const Folder& folder : folders_) {
      const std::uint32_t changes = folder.listed ? IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE : 0;
      watches_[::inotify_add_watch(events_.get(), folder.path.c_str(), IN_OPEN | changes)] = &folder;
    }
  }
  std::set<std::string> earlier;
  drain(earlier);
}

bool ReadTracer::drain(std::set<std::string>& opened) {
  bool reliable = !watches_.contains(-1);
  std::array<char, 16384> buffer{};
  for (ssize_t size = 0; (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (size_t at = 0; at < static_cast<size_t>(size); at += sizeof event + event.len) {
      std::memcpy(&event, &buffer[at], sizeof event);
      const auto watch = watches_.find(event.wd);
      if ((event.mask & IN_OPEN) == 0 || watch == watches_.end() || !watch->second->listed) {
        reliable = false;
      } else if ((event.mask & IN_ISDIR) == 0 && event.len > 0) {
        opened.insert(watch->second->path / &buffer[at + sizeof event]);
      }
    }
  }
  return reliable;
}

std::optional<Strings> ReadTracer::finish() {
  std::set<std::string> opened;
  if (!drain(opened)) return std::nullopt;
  Strings reads;
  for (const fs::path path : opened) {
    append(reads, {path, digest_if_readable(path)});
    // Python opens a module's compiled form, and only looks at the time of its source.
    if (path.parent_path().filename() != "__pycache__") continue;
    const fs::path source = path.parent_path().parent_path() / (split(path.filename().native(), '.')[0] + ".py");
    append(reads, {source, digest_if_readable(source)});
  }
  return drain(opened) ? std::optional(reads) : std::nullopt;
}

bool ReadTracer::is_current(const Strings& reads) {
  for (size_t at = 0; at + 1 < reads.size(); at += 2) {
    const auto [known, fresh] = digests_.try_emplace(reads[at]);
    if (fresh) known->second = digest_if_readable(reads[at]);
    if (known->second != reads[at + 1]) return false;
  }
  return true;
}

}  // namespace bld::plan
