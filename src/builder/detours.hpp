#pragma once

// Lets a build for a level that this machine cannot run get past the programs that it wants to run. The first attempt
// takes no detour. Each illegal instruction adds those that would have helped, and the build starts again.

#include <set>

#include "builder/build.hpp"

namespace bld::builder {

struct Detours {
  // The dependencies' programs and libraries of this level are covered by the stand-ins that choose one at run time.
  bool covers_dependencies = false;
  // The compiler calls to which the shim gives a level that runs here, if they name none. See shim_format::call_name.
  std::set<std::string> lowered;

  // `files` were mapped in the process that died. Returns whether there is anything new to try.
  bool add(const Build& build, const Strings& files);
  // Call it before the first section.
  void tell_shim(const Build& build) const;
  std::vector<sandbox::Mount> mounts(const Build& build) const;
  // A file of the finished tree with code of a lowered call, which would not be of its level. Or nothing.
  std::string lowered_file(const Build& build, const Artifact& artifact) const;
};

}  // namespace bld::builder
