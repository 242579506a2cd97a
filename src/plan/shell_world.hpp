#pragma once

#include "model/settings.hpp"
#include "platform/platform.hpp"
#include "rpmspec/expander.hpp"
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

}  // namespace bld::plan
