#pragma once

#include <atomic>

#include "engine/assemble.hpp"
#include "engine/sections.hpp"

namespace bld::engine {

// The variants of a package that are built side by side.
struct Siblings {
  int count = 1;
  std::atomic<bool> abandoned = false;  // one has failed, and the others stop after their current step
};

constexpr const char* kKeptRecord = "kept.json";

// One variant, from its sources to an audited and checked artifact.
class VariantBuild {
 public:
  // The references outlive it. `visible` is the build closure, and `linked` the run closure.
  VariantBuild(const Job& job, Machine& machine, const Variant& variant, const Dependencies& visible,
               const Dependencies& linked, bool apart);

  // Expands the spec and lays out the sources. Siblings share those, so they take turns.
  Outcome prepare();
  // Waits for slots. After a lack of memory it starts again with fewer jobs.
  Outcome build(Siblings& siblings);
  // After a failure, notes in the workspace what a later build needs to take over its files.
  void keep();
  // Before build(): takes over those of that workspace, if a build would make the same.
  void resume(const fs::path& kept);
  bool is_refused() const { return !artifact_.audit.passed(); }
  // After build(). The workspace stays whole until the arrival is taken.
  Arrival arrival();

 private:
  Outcome attempt(const Siblings& siblings, int most_jobs);
  Outcome section(const std::string& name, const std::string& script, const std::string& epilogue = {});
  Outcome prep();
  bool take_kept_prep(const std::string& key) const;
  // Returns what stands in the way, if anything does.
  std::string keep_prep(const std::string& key, const std::vector<os::Access>& accesses) const;
  Outcome post();
  void drop_copied_records() const;
  void finish_tree();
  Mixing find_own_mixing() const;
  Strings named_build_dependencies() const;
  std::vector<Finding> copied_stand_ins() const;
  void audit();
  Outcome check();
  Outcome check_on_old_cpu();
  Outcome results();
  std::optional<std::string> run_results(const Strings& prefix);
  std::string recipe_digest() const;
  void record_reads(Artifact& artifact);
  store::StagedArtifact take(Artifact artifact);
  Manifest manifest() const;
  Manifest manifest_with_own_tree() const;

  const Job& job_;
  Machine& machine_;
  const Package& package_;
  const Variant& variant_;
  const Dependencies& visible_;
  const Dependencies& linked_;
  Workspace workspace_;
  Phases phases_;
  Recipe recipe_;
  Recipe for_one_job_;
  Sections sections_;
  Artifact artifact_;
  bool finished_ = false;  // its tree is as it would be installed
  bool resumed_ = false;
  Strings before_check_;  // what the build folder held
  // A file system's clock is coarse.
  fs::file_time_type start_ = fs::file_time_type::clock::now() - std::chrono::seconds(1);
};

}  // namespace bld::engine
