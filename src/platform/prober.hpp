#pragma once

#include "model/settings.hpp"
#include "os/process.hpp"
#include "platform/recall.hpp"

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
  Prober(const BuildSettings& settings, const sandbox::Box& system, Memo& memo)
      : settings_(settings), system_(system), recall_(memo) {}
  void show_prefix(sandbox::Box& box, const fs::path& prefix) const;

  os::Result ask(const Probe& probe);

 private:
  sandbox::Box box_for(const Probe& probe, bool sandboxed) const;

  const BuildSettings& settings_;
  const sandbox::Box& system_;
  Recall recall_;
};

// The PATH of a probe.
std::string probe_path(const fs::path& prefix);
// The first dotted number, or else the first number, or nothing.
std::string first_version(std::string_view text);

}  // namespace bld::platform
