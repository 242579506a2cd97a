#pragma once

#include "os/access.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::trace {

// Observes which paths a command and all its children use.
class Watch {
 public:
  // `tracer` is libexec/bld-shim. Only paths that start with `start` are reported.
  Watch(fs::path tracer, std::string start);
  // For a section of a build: each use is reported once, but for those of paths that start with one of `ignored`. The
  // command is killed as soon as a program wants ptrace for itself, which is reported as a kTraces.
  static Watch of_section(fs::path tracer, const Strings& ignored);

  // The command is killed when a process dies of that. Each file that it had mapped is reported as a kIllegal.
  void end_at_illegal_instruction() { rules_.emplace_back(shim_format::kIllegalRule); }
  // From now on a command runs by itself, and may use anything.
  void turn_off() { works_ = false; }
  // As sandbox::wrap. `starter` is a program that runs the rest, and is not observed.
  os::Command wrap(sandbox::Box box, const Strings& argv, Strings starter = {}) const;
  // What was used since the last call. Once something may have escaped, that always has a kUnknown.
  std::vector<os::Access> take();

 private:
  fs::path tracer_;
  Strings rules_;
  os::Fd log_;
  size_t taken_ = 0;
  bool works_ = true;
};

inline bool has_kind(const std::vector<os::Access>& accesses, os::Access::Kind kind) {
  return find_by(accesses, kind, &os::Access::kind) != nullptr;
}

}  // namespace bld::trace
