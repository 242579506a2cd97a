#pragma once

#include "builder/stage.hpp"
#include "os/access.hpp"

namespace bld::builder {

// How a script and its compilers learn the level.
os::Environment level_variables(const Plan& plan, const Package& package, const Variant& variant);
BuildPaths paths_below(const fs::path& work, const fs::path& root, const fs::path& tree);

// The places of one variant's build. Below the package's work folder:
//   unpacked/N/        SourceN, unpacked once for all levels that this process builds
//   specs/             the spec folders, likewise, if the spec names them
//   <level>/files/     what the build may write: build/, sources/, tmp/, shim/
//   <level>/scripts/   the sections, the stand-ins for make and ninja, and first/ (see SearchFolder)
//   <level>/stage      see Stage
//   <level>/shell      enters it all by hand
struct Workspace {
  // These outlive it.
  const Job& job;
  Machine& machine;
  const Variant& variant;
  const Dependencies& visible;  // the build closure

  // On the host.
  fs::path folder;
  fs::path shared;
  fs::path log;
  Stage stage;
  // As the build sees them.
  fs::path seen_files;
  fs::path seen_scripts;
  fs::path seen_unpacked;
  BuildPaths paths;

  const Package& package() const { return job.package(); }
  const fs::path& root() const { return machine.store.root(); }
  fs::path build_folder() const { return folder / "files/build"; }
  fs::path source_folder() const { return folder / "files/sources"; }
  fs::path shim_folder() const { return folder / "files/shim"; }
  fs::path unpacked_folder() const { return shared / "unpacked"; }
};

// With `apart`, other processes may be building the package's other levels, so nothing is shared with them.
Workspace make_workspace(const Job& job, Machine& machine, const Variant& variant, const Dependencies& visible,
                         bool apart, const fs::path& work_folder);

// What a command sees there. `more` are further mounts.
sandbox::Box box_of(const Workspace& workspace, bool writable_stage, const std::vector<sandbox::Mount>& more = {});

struct Expansion {
  Recipe recipe;
  Recipe for_one_job;                // the same in every run
  std::vector<os::Access> accesses;  // of its shell macros
};
// It lays out the sources first, since a shell macro may read them.
Expansion expand(const Workspace& workspace);

// For those who look at what a failed build has left in the work folder.
inline fs::path shell_script(const fs::path& work, const std::string& level) { return work / level / "shell"; }
inline fs::path build_folder(const fs::path& work, const std::string& level) { return work / level / "files/build"; }
inline fs::path script_folder(const fs::path& work, const std::string& level) { return work / level / "scripts"; }
inline fs::path log_link(const fs::path& work, const std::string& level) { return work / level / "log"; }
fs::path log_file(const store::Store& store, const Package& package, const std::string& level);

void discard_workspace(const fs::path& work_folder, const std::string& level);
// Removes a package's work folder with all its workspaces.
void discard_work_folder(const fs::path& work_folder);

}  // namespace bld::builder
