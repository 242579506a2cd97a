#pragma once

#include "model/settings.hpp"
#include "os/process.hpp"

namespace bld::plan {

// A question to the host, as a bash command.
struct Probe {
  std::string command;
  fs::path prefix;       // visible, and first in the search paths; may be empty
  bool trusted = false;  // bld wrote the command and the host owns the program, so it needs no sandbox
};

// Runs probes, and remembers on disk what those that succeed have printed. An answer holds for as long as
// the files that it may depend on keep their inode, size and times.
class Prober {
 public:
  explicit Prober(const Settings& settings) : settings_(settings) {}

  os::Result ask(const Probe& probe);

 private:
  std::string stamp(const Probe& probe);
  os::Result run(const Probe& probe, bool sandboxed) const;

  const Settings& settings_;
  std::string host_stamp_;
};

// The PATH of a probe.
std::string probe_path(const fs::path& prefix);
// The first dotted number, or else the first number, or nothing.
std::string first_version(std::string_view text);

}  // namespace bld::plan
