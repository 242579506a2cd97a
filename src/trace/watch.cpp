#include "trace/watch.hpp"

#include <sys/mman.h>

namespace bld::trace {

Watch::Watch(fs::path tracer, std::string start)
    : tracer_(std::move(tracer)),
      rules_{"+" + std::move(start)},
      log_(::memfd_create("accesses", MFD_CLOEXEC)),
      works_(log_ && fs::exists(tracer_)) {}

Watch Watch::of_section(fs::path tracer, const Strings& ignored) {
  Watch watch(std::move(tracer), "/");
  watch.rules_.emplace_back(shim_format::kSectionRule);
  for (const std::string& start : ignored) watch.rules_.push_back("-" + start);
  return watch;
}

os::Command Watch::wrap(sandbox::Box box, const Strings& argv, Strings starter) const {
  if (works_) {
    const fs::path seen = box.enabled ? "/.bld-trace" : tracer_;
    box.mounts.push_back({sandbox::Mount::Kind::kReadOnly, tracer_, seen});
    append(starter, concat({seen, std::string(shim_format::kTraceOption)}, rules_, {"--"}));
  }
  os::Command command = sandbox::wrap(box, concat(starter, argv));
  if (works_) command.fds[shim_format::kTraceDescriptor] = log_.get();
  return command;
}

std::vector<os::Access> Watch::take() {
  std::vector<os::Access> accesses;
  if (works_) {
    const os::MappedFile file("/proc/self/fd/" + std::to_string(log_.get()));
    const std::string_view whole = file.bytes().substr(0, file.bytes().rfind('\0') + 1);
    accesses = os::decode_accesses(whole.substr(std::exchange(taken_, whole.size())));
  }
  works_ = works_ && !has_kind(accesses, os::Access::Kind::kUnknown);
  if (!works_) accesses.push_back({os::Access::Kind::kUnknown});
  return accesses;
}

}  // namespace bld::trace
