#pragma once

#include <functional>

#include "model/plan.hpp"
#include "model/recipe.hpp"
#include "model/settings.hpp"
#include "plan/driver_macros.hpp"
#include "platform/platform.hpp"
#include "rpmspec/expander.hpp"
#include "rpmspec/header.hpp"
#include "trace/shell.hpp"

namespace bld::plan {

// The sandbox of planning: the host's programs, and the spec folders read-only.
sandbox::Box planning_box(const platform::Platform& platform, const Settings& settings);

// Answers a spec's questions through a shell, and keeps the answers for the hash.
class ShellWorld : public rpmspec::World {
 public:
  // With `recall`, the shell is that of planning.
  ShellWorld(trace::Shell& shell, trace::Recall* recall) : shell_(shell), recall_(recall) {}

  std::string shell(const std::string& written) override;
  bool exists(const std::string& path) override;
  std::string variable(const std::string& name) override;
  void say(const std::string& message) override { add_unique(notes, message); }

  // In planning, where there is no %{_sourcedir}: the command with the files of the spec folders in its place.
  std::function<std::string(const std::string&)> locate_sources;
  Strings answers;
  Strings notes;
  Strings tested_paths;
  fs::path specs;  // in a build: the snapshot of the spec folders, which only the shell sees

 private:
  trace::Shell& shell_;
  trace::Recall* recall_;
};

// Runs tasks side by side, each thread with a shell of its own that has a trace::Watch on all paths.
class ShellPool {
 public:
  using Task = std::function<void(size_t index, trace::Shell& shell)>;

  ShellPool(sandbox::Box box, int jobs, fs::path tracer)
      : box_(std::move(box)), tracer_(std::move(tracer)), jobs_(jobs), own_(make_shell()) {}

  // Runs the task for each index below `count`. Of several errors, it throws the one with the lowest index.
  void run(size_t count, const Task& task);

 private:
  trace::Shell make_shell() const { return trace::Shell(box_, trace::Watch(tracer_, "/")); }

  sandbox::Box box_;
  fs::path tracer_;
  int jobs_;
  trace::Shell own_;
};

// One pass over a spec, as it stands after the preamble.
struct Reading {
  ShellWorld world;
  rpmspec::MacroTable macros;
  rpmspec::MacroTable own{&macros};  // what the spec itself defines
  rpmspec::Expander expander{own, world};
  rpmspec::Header header;
  const std::vector<DirectiveSetting>& directives;
  bool used_identity = false;  // by the preamble

  // `base` holds the macros of the architecture. With `shared`, the preamble is not read again.
  Reading(const BuildSettings& settings, const rpmspec::MacroTable& base, const rpmspec::SpecText& preamble,
          const Facts& facts, ShellWorld of_shell, const Reading* shared = nullptr);

  // Whether the preamble would have done the same for any other package.
  bool suits_all() const;
  void read_header(const rpmspec::SpecText& text);
};

// The scripts of a variant, from the plan alone. `shell` runs %(...), and should see the dependencies.
Recipe make_recipe(const BuildSettings& settings, const Plan& plan, const Package& package, const std::string& level,
                   const BuildPaths& paths, trace::Shell& shell);

}  // namespace bld::plan
