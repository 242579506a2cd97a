#include "trace/host_files.hpp"

#include <sys/utsname.h>

#include <ctime>
#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"

namespace bld::trace {
namespace {

constexpr const char* kUnreadable = "unreadable";

std::string listing_of(const fs::path& folder) {
  Strings names;
  std::error_code failure;
  for (const auto& entry : fs::directory_iterator(folder, failure)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return failure ? kUnreadable : listing_state(names);
}

// A file that is named like a library may be a script for the linker, which counts whole.
std::string symbols_digest(const fs::path& file) {
  const std::optional<elf::Info> info = elf::inspect(file);
  if (!info) return os::sha256_file(file);
  return sha256(pack_fields({info->soname, join(info->needed, " "), join(elf::exported_symbols(file), " "),
                             join(elf::weak_symbols(file), " ")}));
}

// What `uname` tells is in no file.
std::string recall_key(const std::string& command) {
  utsname kernel{};
  ::uname(&kernel);
  return std::string("output ") + kernel.release + " " + kernel.machine + "\n" + command;
}

bool is_of_the_moment(const std::string& path) {
  return path == "/" || path == "/proc/mounts" || path.starts_with("/proc/sys/kernel/random/") ||
         path.starts_with("/proc/self") || path.starts_with("/dev/") ||
         (path.starts_with("/proc/") && std::isdigit(static_cast<unsigned char>(path[6])) != 0);
}

}  // namespace

std::string listing_state(const Strings& sorted_names) { return state::kListing + sha256(join(sorted_names, "/")); }

std::string HostFiles::digest(const std::string& path, const struct stat& status, bool by_symbols) const {
  // Within one tick of the file system's clock, a second write would leave the stamp as it is.
  constexpr time_t kCoarsestTick = 2;
  const std::string stamp = os::stamp_of(status) + " ";
  const std::string key = (by_symbols ? kSymbolsKey : "digest ") + path;
  if (const auto known = memo_.find(key); known && known->starts_with(stamp)) return known->substr(stamp.size());
  // The kernel's own files have no size, and their times do not move.
  const bool settled = status.st_ctime + kCoarsestTick < std::time(nullptr) && status.st_blocks > 0;
  std::string digest = by_symbols ? symbols_digest(path) : os::sha256_file(path);
  if (settled && os::stamp_of(path) + " " == stamp) memo_.store(key, stamp + digest);
  return digest;
}

std::string HostFiles::content(const std::string& path, bool by_symbols) const {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return state::kAbsent;
  if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? state::kFolder : state::kPresent;
  try {
    return digest(path, status, by_symbols) + ((status.st_mode & S_IXUSR) != 0 ? " x" : "");
  } catch (const Error&) {
    return kUnreadable;
  }
}

std::string HostFiles::state_like(const std::string& key, const std::string& recorded) const {
  if (key.starts_with(kSymbolsKey)) return content(key.substr(key.find('/')), true);
  const std::string& path = key;
  if (recorded == state::kAbsent || recorded == state::kPresent) {
    // A link that leads nowhere is something too, to ls and to readlink.
    return os::is_present(path) ? state::kPresent : state::kAbsent;
  }
  std::error_code none;
  if (recorded.starts_with(state::kLink)) {
    if (const fs::path target = fs::read_symlink(path, none); !none) return state::kLink + target.string();
  }
  return recorded.starts_with(state::kListing) && fs::is_directory(path, none) ? listing_of(path) : content(path);
}

std::string HostFiles::state_seen(const os::Access& access, bool by_symbols) const {
  using os::Access;
  if (access.stamp == Access::kAbsent) return state::kAbsent;
  if (access.kind == Access::Kind::kLink) return state_like(access.path, state::kLink);
  if (access.kind == Access::Kind::kList) return state_like(access.path, state::kListing);
  if (access.stamp == Access::kFolder) return state::kFolder;
  if (!access.found_file()) return state::kPresent;
  std::string found = content(access.path, by_symbols);
  const bool of_kernel = access.path.starts_with("/proc/") || access.path.starts_with("/sys/");
  return of_kernel || os::stamp_of(access.path) == access.stamp ? found : state::kUnsettled;
}

std::optional<std::string> Recall::find(const std::string& command) {
  const Strings known = unpack_fields(memo_.find(recall_key(command)).value_or(""));
  if (known.size() != 2) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto [checked, first] = checked_.try_emplace(known[0], false);
  if (first) {
    const Strings reads = unpack_fields(memo_.find("reads " + known[0]).value_or(""));
    size_t at = 0;
    while (at + 1 < reads.size() && files_.state_like(reads[at], reads[at + 1]) == reads[at + 1]) at += 2;
    checked->second = !reads.empty() && at == reads.size();
  }
  return checked->second ? std::optional(known[1]) : std::nullopt;
}

void Recall::store(const std::map<std::string, std::string>& outputs, const std::vector<os::Access>& accesses,
                   const sandbox::Box& box) {
  Reads reads;
  add_read(reads, "/bin/bash", files_.state_like("/bin/bash", ""));
  std::set<std::string> done;
  for (const os::Access& access : accesses) {
    if (access.kind == os::Access::Kind::kUnknown) return;
    if (!done.insert(os::encode(access)).second || access.writes() || is_of_the_moment(access.path)) continue;
    // A mere look tells a file's size, and Python takes a module's time for its content.
    if (sandbox::shows_host_path(box, access.path)) add_read(reads, access.path, files_.state_seen(access));
  }
  Strings fields;
  for (const auto& [path, state] : reads) append(fields, {path, state});
  const std::string list = pack_fields(fields);
  const std::string digest = sha256(list);
  memo_.store("reads " + digest, list);
  for (const auto& [command, output] : outputs) memo_.store(recall_key(command), pack_fields({digest, output}));
}

}  // namespace bld::trace
