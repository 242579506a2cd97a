#pragma once

#include "engine/observations.hpp"
#include "engine/stage.hpp"
#include "platform/shim.hpp"

namespace bld::engine {

BuildPaths paths_below(const fs::path& work, const fs::path& root, const fs::path& tree);

// How a variant's make and ninja treat its siblings. share-jobs.sh acts on it.
struct JobManners {
  // The most slots that a tool outside the jobserver takes. It keeps them, so the first to start must leave some.
  int share = 1;
  // Whether its make first lets a waiting sibling start. That one's configure then runs beside compiles, not last and
  // alone.
  bool step_aside = false;
};

// Where one variant is built, and how commands run there. Below the package's work folder:
//   unpacked/N/        SourceN, unpacked once for all levels that this process builds
//   specs/             the spec folders, likewise, if the spec names them
//   <level>/files/     what the build may write: build/, sources/, tmp/, shim/
//   <level>/scripts/   the sections, the stand-ins for make and ninja, and first/ (see link_twins)
//   <level>/stage      see Stage
//   <level>/shell      enters it all by hand
class Workspace {
 public:
  Workspace(const Context& context, const Package& package, const Variant& variant, const Dependencies& visible);

  const Stage& stage() const { return stage_; }
  // As the build sees them.
  const BuildPaths& paths() const { return paths_; }
  // On the host.
  fs::path folder() const { return folder_; }
  fs::path build_folder() const { return build_folder(folder_.parent_path(), variant_.level); }
  fs::path source_folder() const { return folder_ / "files/sources"; }
  fs::path shim_folder() const { return folder_ / "files/shim"; }
  fs::path unpacked_folder() const { return shared_folder() / "unpacked"; }
  const fs::path& log() const { return log_; }

  Recipe expand();
  // Sets up the shim and the environment. Sections can run after this.
  void prepare(const Recipe& recipe);
  void set_job_manners(const JobManners& manners) { manners_ = manners; }

  // Returns the peak memory of its largest process.
  // `epilogue` runs if the script has succeeded.
  std::uint64_t run_section(const std::string& name, const std::string& script, const std::string& epilogue = {});
  // With the level's settings out of the environment, so that the result is good for all levels.
  void run_shared_prep(const std::string& script);
  // Copies what that has made, and what it was seen to read.
  void take_prep_of(const Workspace& other);
  // Where the spec has an edit in place that changed nothing when that section ran.
  Strings idle_edits_of(const std::string& name) const;
  // With the package itself in the environment, and read-only.
  std::uint64_t run_check(const std::string& script, const Manifest& own);
  // Removes what the sections have made.
  void start_over() const;

  // What the sections have used so far.
  Observations observations() const;
  // The files below the root that %post has only appended to, relative to it.
  Strings appended_files() const;

  static fs::path shell_script(const fs::path& work, const std::string& level) { return work / level / "shell"; }
  static fs::path build_folder(const fs::path& work, const std::string& level) { return work / level / "files/build"; }
  static fs::path script_folder(const fs::path& work, const std::string& level) { return work / level / "scripts"; }
  static fs::path log_link(const fs::path& work, const std::string& level) { return work / level / "log"; }
  static fs::path log_file(const store::Store& store, const Package& package, const std::string& level);
  static void discard(const fs::path& work_folder, const std::string& level);
  // Removes a package's work folder with all its workspaces.
  static void discard_all(const fs::path& work_folder);

 private:
  sandbox::Box make_box(bool writable_stage) const;
  os::Environment level_variables() const;
  std::string environment_script(const Manifest* own) const;
  std::string opening(const std::string& environment, bool in_sources) const;
  void write_shell_script(const std::string& environment) const;
  std::uint64_t run(const std::string& name, const std::string& text, sandbox::Box box);
  os::Result run_watched(const std::string& name, const sandbox::Box& box, const Strings& argv);
  void lay_out_specs();
  Strings moving_words() const;
  fs::path shared_folder() const { return context_.one_level ? folder_ : folder_.parent_path(); }

  const Context& context_;
  const Package& package_;
  const Variant& variant_;
  const Dependencies& visible_;
  fs::path folder_;
  fs::path log_;
  fs::path seen_files_;
  fs::path seen_scripts_;
  fs::path seen_unpacked_;
  Stage stage_;
  BuildPaths paths_;
  JobManners manners_;

  // From prepare().
  platform::Shim shim_;
  std::string source_subfolder_;
  std::map<std::string, std::vector<EditLine>> edit_lines_;
  bool network_ = false;
  std::vector<Twin> twins_;
  // From the sections.
  std::vector<os::Access> accesses_;
  Strings tested_paths_;
  std::map<std::string, bool> only_appended_;
};

}  // namespace bld::engine
