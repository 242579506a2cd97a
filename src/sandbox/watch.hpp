#pragma once

#include "os/access.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::sandbox {

// Observes which paths a command and all its children use.
class Watch {
 public:
  // `tracer` is libexec/bld-shim. Only paths that start with `start` are reported.
  Watch(fs::path tracer, std::string start);

  // As sandbox::wrap.
  os::Command wrap(Box box, const Strings& argv) const;
  // What was used since the last call. Where tracing is denied, that is always one kUnknown.
  std::vector<os::Access> take();

 private:
  fs::path tracer_;
  std::string start_;
  os::Fd log_;
  size_t taken_ = 0;
  bool works_ = true;
};

}  // namespace bld::sandbox
