#pragma once

#include <mutex>

#include "model/settings.hpp"
#include "os/process.hpp"
#include "platform/companions.hpp"
#include "trace/host_files.hpp"

namespace bld::platform {

// A question to the host, as a bash command.
struct Probe {
  std::string command;
  fs::path prefix;       // visible, and first in the search paths; may be empty
  bool trusted = false;  // bld wrote the command and the host owns the program, so it needs no sandbox
};

// Runs probes, and remembers what those that succeed have printed.
class Prober {
 public:
  Prober(const BuildSettings& settings, const sandbox::Box& system, trace::Memo& memo)
      : settings_(settings), system_(system), recall_(memo) {}
  // Shows a system package, with what it needs of other prefixes.
  void show_prefix(sandbox::Box& box, const fs::path& prefix);
  // Shows the assembler and the linker that the settings name, and puts them before the host's.
  void show_binutils(sandbox::Box& box);
  // The prefix that the settings give to a system package, or nothing.
  fs::path prefix_of(const std::string& name) const;
  // The PATH of a build that has no dependencies.
  std::string host_path() const;

  os::Result ask(const Probe& probe);
  sandbox::Box box_for(const Probe& probe, bool sandboxed);

 private:
  const BuildSettings& settings_;
  const sandbox::Box& system_;
  trace::Recall recall_;
  std::recursive_mutex mutex_;
  std::map<fs::path, Companions> companions_;  // by prefix
};

}  // namespace bld::platform
