#pragma once

#include <functional>

#include "builder/sections.hpp"
#include "isa/level_table.hpp"
#include "model/audit.hpp"
#include "model/settings.hpp"
#include "os/access.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::builder {

// Runs a command, with all that it starts, on the oldest CPU of a level. Where qemu cannot play that, it is this
// machine.
class OldCpu {
 public:
  // It fills `folder`, which commands in `box` must be able to write to as `seen_folder`.
  OldCpu(const BuildSettings& settings, const std::string& level, const sandbox::Box& box, fs::path folder,
         fs::path seen_folder);

  // Why the level cannot be run here, or nothing.
  const std::string& obstacle() const { return obstacle_; }
  const std::string& name() const { return name_; }
  bool is_emulated() const { return emulated_; }
  // What goes before the command.
  Strings prefix() const;

  // An error for each place where a program has died of an instruction that the CPU lacks. `on_host` tells where a
  // file of the box is, or nothing if it is no concern of the package's. An instruction that a program has
  // only tried, in a handler or a child, does not count if the command has succeeded.
  std::vector<Finding> crashes(const std::function<fs::path(const fs::path&)>& on_host) const;
  // What the emulated programs have used, which no observer around prefix() sees.
  std::vector<os::Access> accesses() const;

 private:
  std::string record(const fs::path& name) const;

  const Level& level_;
  fs::path folder_;
  fs::path seen_folder_;
  std::string name_;
  bool emulated_ = false;
  std::string obstacle_;
};

// Runs %check, and again on the oldest CPU if the audit has left something open. Notes the results in `artifact`.
Outcome check_variant(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact);

// Runs ## RESULTS. Its output becomes a file of the tree, so that it can be held against the baseline's, wherever that
// was built. The baseline also runs it at the levels that only its dependencies have.
Outcome record_results(const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact);

// Adds what there is to say about the result at a higher level. An error means that it is beyond the tolerance.
void judge_result(std::string_view of_baseline, std::string_view found, const Tolerance& tolerance,
                  const std::string& subject, const std::string& baseline, AuditReport& report);

// Whether only an emulated CPU gives the results of a machine of that level. That is so where this one lacks the level,
// and where the packages hold code above it, which asks the CPU by itself.
bool needs_emulated_cpu(const std::vector<const Manifest*>& packages, const std::string& level);

}  // namespace bld::builder
