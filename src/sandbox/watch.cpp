#include "sandbox/watch.hpp"

#include <sys/mman.h>

#include "base/error.hpp"

namespace bld::sandbox {

Watch::Watch(fs::path tracer, std::string start)
    : tracer_(std::move(tracer)),
      start_(std::move(start)),
      log_(::memfd_create("accesses", MFD_CLOEXEC)),
      works_(log_ && fs::exists(tracer_)) {}

os::Command Watch::wrap(Box box, const Strings& argv) const {
  if (!works_) return sandbox::wrap(box, argv);
  const fs::path seen = box.enabled ? "/.bld-trace" : tracer_;
  box.mounts.push_back({Mount::Kind::kReadOnly, tracer_, seen});
  Strings traced{seen, std::string(shim_format::kTraceOption), start_};
  append(traced, argv);
  os::Command command = sandbox::wrap(box, traced);
  command.fds[shim_format::kTraceDescriptor] = log_.get();
  return command;
}

std::vector<os::Access> Watch::take() {
  std::vector<os::Access> accesses;
  if (works_) {
    const os::MappedFile file("/proc/self/fd/" + std::to_string(log_.get()));
    const std::string_view whole = file.bytes().substr(0, file.bytes().rfind('\0') + 1);
    accesses = os::decode_accesses(whole.substr(std::exchange(taken_, whole.size())));
  }
  for (const os::Access& access : accesses) works_ = works_ && access.kind != os::Access::Kind::kUnknown;
  if (!works_) accesses.push_back({os::Access::Kind::kUnknown});
  return accesses;
}

}  // namespace bld::sandbox
