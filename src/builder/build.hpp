#pragma once

#include "builder/workspace.hpp"
#include "platform/shim.hpp"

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

// A workspace in which sections can run: its spec is expanded, and the shim and the environment are set up.
struct Build : Workspace {
  Recipe recipe;
  platform::Shim shim;
  SearchFolder search;
  // For each path of a stand-in, that of the real program or folder.
  std::map<std::string, std::string> real_programs;
  bool has_pc_files = false;

  sandbox::Box box(bool writable_stage, std::vector<sandbox::Mount> more = {}) const;
  // As users will find it: with the dependencies' launchers, and with the package's own once it is rehearsed.
  sandbox::Box test_box() const;
  // Where bld finds the file that the build sees at that path.
  fs::path on_host(fs::path seen) const;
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
// Whether users reach that variant through the stand-ins in the prefix, with nothing in their environment.
bool is_chosen_by_stand_ins(const Manifest& package, const Artifact& artifact);
// Lays the finished tree out as it will be installed, for test_box().
void rehearse(const Build& build, const Artifact& artifact);
// Writes check-env.sh, which is env.sh for that level with the package itself.
void load_own_tree(const Build& build, const Manifest& own, const std::string& level);

}  // namespace bld::builder
