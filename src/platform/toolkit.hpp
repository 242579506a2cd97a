#pragma once

#include "gpu/kind.hpp"
#include "model/plan.hpp"
#include "os/sysroot.hpp"
#include "platform/prober.hpp"

namespace bld::platform {

// The platform's toolkit for a kind of GPU, or the reason why it has none. Safe between threads.
class Toolkit {
 public:
  Toolkit(const gpu::Kind& kind, const os::Sysroot& system, Prober& prober);

  const std::optional<SystemPackage>& found() const { return found_; }
  const std::string& why_not() const { return why_not_; }
  // What to do about that.
  static std::string hint(const gpu::Kind& kind);

  // The architectures that it lists, if it has such a list. Throws if there is no toolkit.
  Strings offered() { return kind_.offered(asker(required().prefix)); }
  // Those of the kind's own that it makes code for, or all if there is no toolkit.
  Strings usable(const Strings& archs);
  // Throws unless it makes code for all of the kind's own.
  void check(const Strings& archs);

 private:
  const SystemPackage& required() const;
  gpu::Ask asker(const fs::path& prefix);

  const gpu::Kind& kind_;
  Prober& prober_;
  std::optional<SystemPackage> found_;
  std::string why_not_;
  std::mutex mutex_;
  std::map<std::string, os::Result> answers_;
};

}  // namespace bld::platform
