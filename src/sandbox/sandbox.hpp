#pragma once

#include "base/machine.hpp"
#include "os/process.hpp"

namespace bld::sandbox {

// The host's programs. The user's own PATH never reaches a build.
constexpr std::string_view kHostPath = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";

struct Mount {
  enum class Kind { kReadOnly, kWritable, kEmpty, kLink, kAbsent, kEmulator };

  Kind kind;
  fs::path source;  // on the host; for kLink, the link's text; for kEmpty and kAbsent, nothing
                    // kEmulator has the programs of the machine that it names run under qemu, and has no target
  fs::path target;

  static Mount read_only(const fs::path& path) { return {Kind::kReadOnly, path, path}; }
};

// PATH, a fixed locale and time zone, and a HOME that does not exist.
os::Environment base_environment();

// The host's /usr, /etc, /sys and library folders read-only, with bash as /bin/sh.
const std::vector<Mount>& host_system();

// The same of an unpacked image, with all its folders that hold no state. /sys stays the host's.
std::vector<Mount> image_system(const fs::path& folder);

// What a command may see: `system`, then /proc, /dev and an empty /tmp, then `mounts`.
struct Box {
  bool enabled = true;  // if not, only `env` and `cwd` apply
  std::vector<Mount> system = host_system();
  std::vector<Mount> mounts;  // in order: a later one may lie inside an earlier one
  // Files of the host that a system package needs, by target. They come before `mounts`, which may cover them.
  std::map<fs::path, Mount> companions;
  bool network = false;
  os::Environment env = base_environment();
  fs::path cwd = "/";
  // The target of a mount that may have hundreds of others in it, and libexec/bld-binder, which is then quicker.
  fs::path crowded;
  fs::path binder;
};

// The command that runs `argv` in the box. argv[0] should be an absolute path.
os::Command wrap(const Box& box, const Strings& argv);

// The command that runs `argv` in place of the host's system, and isolates nothing. `kept` stay the host's.
Strings enter(std::vector<Mount> system, const std::vector<fs::path>& kept, const Strings& argv);

// Whether the box has the host's own file at that path, rather than none or another.
bool shows_host_path(const Box& box, const fs::path& path);

// The one in PATH that runs single programs of the machine. A static one comes first.
std::optional<fs::path> find_qemu(const Machine& machine);
// What must go before bubblewrap, so that the kernel starts qemu for that machine's programs. Throws if nothing can.
Strings emulation_prefix(const Machine& machine);

// Throws if no sandbox can be made here, naming the cause and the cure. Tries once per process.
void require_available();
// The same for a sandbox inside another.
void require_nesting();

}  // namespace bld::sandbox
