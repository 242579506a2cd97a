#pragma once

#include "engine/observations.hpp"
#include "engine/stage.hpp"
#include "platform/shim.hpp"

namespace bld::engine {

// How a script and its compilers learn the level.
os::Environment level_variables(const Package& package, const Variant& variant);
BuildPaths paths_below(const fs::path& work, const fs::path& root, const fs::path& tree);

// Where one variant is built, and what its commands see. Below the package's work folder:
//   unpacked/N/        SourceN, unpacked once for all levels that this process builds
//   specs/             the spec folders, likewise, if the spec names them
//   <level>/files/     what the build may write: build/, sources/, tmp/, shim/
//   <level>/scripts/   the sections, the stand-ins for make and ninja, and first/ (see link_twins)
//   <level>/stage      see Stage
//   <level>/shell      enters it all by hand
class Workspace {
 public:
  // With `apart`, other processes may be building the package's other levels, so nothing is shared with them.
  Workspace(const Job& job, Machine& machine, const Variant& variant, const Dependencies& visible, bool apart,
            const fs::path& work_folder);

  const Stage& stage() const { return stage_; }
  // As the build sees them.
  const BuildPaths& paths() const { return paths_; }
  const fs::path& seen_files() const { return seen_files_; }
  const fs::path& seen_scripts() const { return seen_scripts_; }
  // For each path of a stand-in, that of the real program or folder.
  const std::map<std::string, std::string>& real_programs() const { return real_programs_; }
  // On the host.
  fs::path folder() const { return folder_; }
  fs::path build_folder() const { return build_folder(folder_.parent_path(), variant_.level); }
  fs::path source_folder() const { return folder_ / "files/sources"; }
  fs::path shim_folder() const { return folder_ / "files/shim"; }
  fs::path unpacked_folder() const { return shared_ / "unpacked"; }
  const fs::path& log() const { return log_; }

  void start_log() const;
  struct Expansion {
    Recipe recipe;
    Recipe for_one_job;  // the same in every run
  };
  // It lays out the sources first, since a shell macro may read them.
  Expansion expand();
  // Sets up the shim and the environment. Sections can run after this.
  void prepare(const Recipe& recipe);
  // Writes check-env.sh, which is env.sh with the package itself.
  void load_own_tree(const Manifest& own) const;
  sandbox::Box box(bool writable_stage) const;
  // The start of a script: it loads that file, and enters the build folder or the sources in it.
  std::string opening(const std::string& environment, bool in_sources) const;
  // Removes what the sections have made.
  void start_over() const;

  // What the build has used so far.
  Observations observations(const std::vector<os::Access>& of_sections) const;

  static fs::path shell_script(const fs::path& work, const std::string& level) { return work / level / "shell"; }
  static fs::path build_folder(const fs::path& work, const std::string& level) { return work / level / "files/build"; }
  static fs::path script_folder(const fs::path& work, const std::string& level) { return work / level / "scripts"; }
  static fs::path log_link(const fs::path& work, const std::string& level) { return work / level / "log"; }
  static fs::path log_file(const store::Store& store, const Package& package, const std::string& level);
  static void discard(const fs::path& work_folder, const std::string& level);
  // Removes a package's work folder with all its workspaces.
  static void discard_all(const fs::path& work_folder);

 private:
  std::string environment_script(const Manifest* own) const;
  void write_shell_script(const std::string& environment) const;

  void lay_out_specs();
  void add_stand_ins(const platform::ProgramDirs& folders);
  Strings moving_words() const;

  const Job& job_;
  Machine& machine_;
  const Package& package_;
  const Variant& variant_;
  const Dependencies& visible_;
  fs::path folder_;
  fs::path shared_;
  fs::path log_;
  fs::path seen_files_;
  fs::path seen_scripts_;
  fs::path seen_unpacked_;
  Stage stage_;
  BuildPaths paths_;

  // From prepare().
  platform::Shim shim_;
  std::string source_subfolder_;

  bool network_ = false;
  std::vector<Twin> twins_;
  std::map<std::string, std::string> real_programs_;
  bool has_pc_files_ = false;
  // From expand().
  std::vector<os::Access> accesses_;
  Strings tested_paths_;
};

}  // namespace bld::engine
