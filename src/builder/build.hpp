#pragma once

#include "builder/search_folder.hpp"
#include "platform/shim.hpp"

namespace bld::builder {

// A workspace in which sections can run: its spec is expanded, and the shim and the environment are set up.
struct Build : Workspace {
  Recipe recipe;
  platform::Shim shim;
  SearchFolder search;
  // For each path of a stand-in, that of the real program or folder.
  std::map<std::string, std::string> real_programs;
  bool has_pc_files = false;

  sandbox::Box box(bool writable_stage) const;
  // The start of a script: it loads that file, and enters the build folder or the sources in it.
  std::string opening(const std::string& environment, bool in_sources) const;
  // Where a trace names the search folder.
  fs::path search_links() const;
};

Build set_up(Workspace workspace, Recipe recipe);

// How the paths start that are the build's own or the kernel's, and so no input of the build.
Strings own_places(const Workspace& workspace);

// The package as if it were installed with this variant, which is all that an environment for this level looks at.
Manifest manifest_with(const Workspace& workspace, const Recipe& recipe, const Artifact& artifact);
// Writes check-env.sh, which is env.sh with the package itself.
void load_own_tree(const Build& build, const Manifest& own);

}  // namespace bld::builder
