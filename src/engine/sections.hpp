#pragma once

#include "engine/phases.hpp"
#include "engine/workspace.hpp"

namespace bld::engine {

// Runs the sections of a recipe in a prepared workspace, each as a phase, and keeps what it sees them do.
class Sections {
 public:
  // How many slots a section may use.
  struct Slots {
    int most = 1;
    int share = 1;  // for a tool outside the jobserver. It keeps them, so the first to start must leave some.
  };

  // The arguments outlive it.
  Sections(const Job& job, Machine& machine, const Workspace& workspace, const Recipe& recipe, Phases& phases)
      : job_(job), machine_(machine), workspace_(workspace), recipe_(recipe), phases_(phases) {}

  void set_slots(const Slots& slots) { slots_ = slots; }
  // Each is the work of a phase. `epilogue` runs if the script has succeeded.
  Outcome run(const std::string& name, const std::string& script, const std::string& epilogue = {});
  // The same, and it keeps every use of a path.
  Outcome run_observed(const std::string& name, const std::string& script);
  const std::vector<os::Access>& observed() const { return observed_; }
  bool has_warned() const { return has_warned_; }
  // With the package itself in the environment, and read-only. `prefix` goes before bash.
  Outcome run_check(const Manifest& own, const Strings& prefix = {});
  // Likewise, for results::script().
  Outcome run_results(const Manifest& own, const std::string& script, const Strings& prefix);

  // The peak of a section's largest process, in bytes.
  std::uint64_t memory(const std::string& name) const { return memory_.contains(name) ? memory_.at(name) : 0; }
  Observations observations() const { return workspace_.observations(accesses_); }
  // The files below the root that %post has only appended to, relative to it.
  Strings appended_files() const;
  // For a later process, which goes on where this one has stopped.
  std::string encoded_accesses() const;
  void restore(std::string_view accesses, const Strings& appended);

 private:
  Outcome execute(const std::string& name, const std::string& text, sandbox::Box box, const Strings& prefix = {});
  os::Result run_watched(const std::string& name, const sandbox::Box& box, const Strings& argv);

  const Job& job_;
  Machine& machine_;
  const Workspace& workspace_;
  const Recipe& recipe_;
  Phases& phases_;
  Slots slots_;
  std::map<std::string, std::uint64_t> memory_;
  std::vector<os::Access> accesses_;
  bool observes_ = false;
  std::vector<os::Access> observed_;
  bool has_warned_ = false;
  std::map<std::string, bool> only_appended_;
};

}  // namespace bld::engine
