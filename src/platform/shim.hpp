#pragma once

#include "platform/compilers.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::platform {

// The build's PATH in order: {on the host, as the build sees it}.
using ProgramDirs = std::vector<std::pair<fs::path, fs::path>>;

struct ShimRequest {
  fs::path program;      // libexec/bld-shim
  fs::path folder;       // on the host: ours to fill, writable in the build
  fs::path seen_folder;  // the same, as the build sees it
  ProgramDirs program_dirs;
  os::Sysroot system;
  std::string level;
  std::string flags;  // of the variant
  Strings drop_flags;
  std::string weak_flag;
  // On the host: folders of the compile cache. The first gets the new entries, and none turns the cache off.
  std::vector<fs::path> caches;
  Strings moving_words;  // LABEL=WORD
  // As the build sees them.
  fs::path first_headers;  // searched before the host's; may be empty
  fs::path first_libraries;
  Strings recorded;     // folders whose use is recorded, beside the host's own
  Strings plain_roots;  // in a call, each of these becomes the next
  std::string padded_root;
  bool sandboxed = true;
};

// What a build needs so that its compiler calls pass through the shim.
struct Shim {
  std::vector<sandbox::Mount> mounts;  // they go last
  os::Environment env;
  fs::path bin;  // as the build sees it; goes first in PATH
  std::vector<Compiler> compilers;
  std::map<fs::path, fs::path> second_mounts;  // from which the compilers start, and what they are on the host
};

// Fills the request's folder, and forgets the calls of an earlier build in it.
Shim prepare_shim(const ShimRequest& request);

}  // namespace bld::platform
