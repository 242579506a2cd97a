#pragma once

#include "builder/workspace.hpp"

namespace bld::builder {

// A header of the host that has the name of a dependency's.
struct RivalHeader {
  std::string dependency;
  fs::path host;
  fs::path own;  // as the build sees it
};

// Links to the headers, Fortran modules and libraries of the declared dependencies, in its include and lib. The shim
// has compilers search there after the build's own options and before the host. With one folder for all, a search
// costs the same for any number of dependencies, and no hash gets into a compiler's command.
struct SearchFolder {
  fs::path seen;                             // empty if it has no links
  std::map<std::string, std::string> links;  // both ends as the build sees them
  std::vector<RivalHeader> rivals;
};

SearchFolder make_search_folder(const Workspace& workspace);

}  // namespace bld::builder
