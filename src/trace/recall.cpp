#include "trace/recall.hpp"

#include <sys/utsname.h>

#include <set>

#include "base/hash.hpp"

namespace bld::trace {
namespace {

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
