#pragma once

#include <functional>

#include "model/audit.hpp"
#include "model/settings.hpp"
#include "os/access.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::builder {

// Runs a command, with all that it starts, on the oldest CPU of a level. Where qemu cannot play that, it is this
// machine.
class OldCpu {
 public:
  // It fills `folder`, which commands in `box` must be able to write to as `seen_folder`.
  OldCpu(const BuildSettings& settings, const std::string& level, const sandbox::Box& box, fs::path folder,
         fs::path seen_folder);

  // Why the level cannot be run here, or nothing.
  const std::string& obstacle() const { return obstacle_; }
  const std::string& name() const { return name_; }
  bool is_emulated() const { return emulated_; }
  // What goes before the command.
  Strings prefix() const;

  // An error for each place where a program has died of an instruction that the CPU lacks. `on_host` tells where a
  // file of the box is, or nothing if it is no concern of the package's. An instruction that a program has
  // only tried, in a handler or a child, does not count if the command has succeeded.
  std::vector<Finding> crashes(const std::function<fs::path(const fs::path&)>& on_host) const;
  // What the emulated programs have used, which no observer around prefix() sees.
  std::vector<os::Access> accesses() const;

 private:
  std::string record(const fs::path& name) const;

  fs::path folder_;
  fs::path seen_folder_;
  std::string name_;
  bool emulated_ = false;
  std::string obstacle_;
};

}  // namespace bld::builder
