#pragma once

#include <set>

#include "builder/job.hpp"
#include "builder/machine.hpp"
#include "os/access.hpp"
#include "sandbox/sandbox.hpp"
#include "store/artifact.hpp"
#include "store/install.hpp"
#include "store/root_files.hpp"

namespace bld::builder {

// The same for every root and level, so that the compile cache hits and the results do not depend on them.
constexpr const char* kSandboxWork = "/bld-work";

// The root as one variant's build sees it, under the padded alias: its dependencies, and room for its own tree.
// In the sandbox it is a work folder mounted there. Without the sandbox it is a real folder of that name, under a
// padding of its own, which becomes a link to the root at install. Either way the real prefix is not touched.
class Stage {
 public:
  Stage(const Job& job, Machine& machine, const std::string& level, const Dependencies& visible,
        const fs::path& folder);

  const std::vector<fs::path>& upstreams() const { return upstreams_; }
  // Those of the dependencies. Each is a link here, even where the root still has the earlier prefix.
  const EarlierNames& earlier_names() const { return earlier_names_; }
  const std::string& padding() const { return padding_; }
  fs::path alias() const { return root_ / padding_; }
  // %i: as the build sees it, where it is now, and where it will be.
  fs::path seen_tree() const { return alias() / tree_; }
  fs::path tree() const { return folder_ / tree_; }
  fs::path final_tree() const { return root_ / tree_; }

  // Where a file of the package or of a dependency is that the build sees there. Empty for any other.
  fs::path on_host(const fs::path& seen) const;

  std::vector<sandbox::Mount> mounts(bool writable) const;
  // These show the real files of direct dependencies in place of their stand-ins, since the build may copy them.
  std::vector<sandbox::Mount> real_files() const;
  // Throws if the build put a link on the way to its tree, which would lead our own work elsewhere.
  void make_tree() const;
  // Moves what the build installed into the artifact's folder.
  void harvest(const store::StagedArtifact& artifact) const;
  // Sets FileEntry::earlier_lines of its scanned root files. For the second, see Attempt.
  void mark_appended(store::StagedArtifact& artifact, const std::map<std::string, bool>& only_appended) const;

  // Removes a stage that was made in `folder`, wherever its files are.
  static void discard(const fs::path& folder);

 private:
  bool is_unchanged(const std::string& path) const;

  fs::path root_;
  fs::path tree_;  // relative to the root
  std::string padding_;
  fs::path folder_;
  const Dependencies& visible_;
  std::set<fs::path> places_;               // the dependencies, and what their files name
  std::map<fs::path, fs::path> stand_ins_;  // each with its real file
  EarlierNames earlier_names_;
  std::vector<fs::path> upstreams_;
  std::map<fs::path, std::string> upstream_stamps_;  // of the manifests there
  std::map<std::string, store::RootFile> given_;     // the dependencies' files of the root
};

// How a script and its compilers learn the level.
os::Environment level_variables(const Plan& plan, const Package& package, const Variant& variant,
                                const fs::path& scripts = {});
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
  const os::Sysroot& system() const { return machine.platform.sysroot(); }
  const fs::path& root() const { return machine.store.root(); }
  std::vector<FileEntry> scan(const fs::path& tree) const { return store::scan_tree(tree, root(), system().machine()); }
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
