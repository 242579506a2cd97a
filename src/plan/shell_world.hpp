#pragma once

#include "model/settings.hpp"
#include "platform/memo.hpp"
#include "rpmspec/expander.hpp"
#include "sandbox/shell.hpp"

namespace bld::plan {

// The sandbox of planning: the host's programs, and the spec folders read-only.
sandbox::Box planning_box(const Settings& settings);

// Answers a spec's questions through a shell, and keeps the answers for the hash.
class ShellWorld : public rpmspec::World {
 public:
  ShellWorld(sandbox::Shell& shell, platform::Memo& memo) : shell_(shell), memo_(memo) {}

  std::string shell(const std::string& command) override;
  bool exists(const std::string& path) override;
  std::string variable(const std::string& name) override;
  void say(const std::string& message) override { add_unique(notes, message); }

  Strings answers;
  Strings notes;
  Strings tested_paths;
  fs::path specs;  // in a build: the snapshot of the spec folders, which only the shell sees

 private:
  sandbox::Shell& shell_;
  platform::Memo& memo_;
};

}  // namespace bld::plan
