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
  // On the host: folders of the compile cache. The first gets the new entries, and none turns the cache off.
  std::vector<fs::path> caches;
  Strings moving_words;   // LABEL=WORD
  Strings earlier_words;  // likewise, the hashes that the files of restamped dependencies hold
  // As the build sees them.
  fs::path first_headers;  // searched before the host's; may be empty
  fs::path first_libraries;
  Strings ignored;                                           // how the paths start whose use is not recorded
  Strings recorded;                                          // the exceptions from those
  std::vector<std::pair<std::string, std::string>> renames;  // in a call, each first text becomes the second, in order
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
