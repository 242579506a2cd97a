#pragma once

#include "sandbox/sandbox.hpp"

namespace bld::audit {

struct ShimRequest {
  fs::path program;      // libexec/bld-shim
  fs::path folder;       // on the host: ours to fill, writable in the build
  fs::path seen_folder;  // the same, as the build sees it
  // The build's PATH in order: {on the host, as the build sees it}.
  std::vector<std::pair<fs::path, fs::path>> program_dirs;
  std::string level;
  Strings drop_flags;
  fs::path ccache_dir;  // on the host; empty: off
  fs::path build_dir;   // as the build sees it
  bool sandboxed = true;
};

// What a build needs so that its compiler calls pass through the shim.
struct Shim {
  std::vector<sandbox::Mount> mounts;  // they go last
  os::Environment env;
  fs::path bin;  // as the build sees it; goes first in PATH
};

// Fills the request's folder, and forgets the calls of an earlier build in it.
Shim prepare_shim(const ShimRequest& request);

}  // namespace bld::audit
