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
  // After that. The workspace stays whole until the arrival is taken.
  Arrival arrival();

 private:
  Outcome attempt(const Siblings& siblings, int most_jobs);
  Outcome section(const std::string& name, const std::string& script, const std::string& epilogue = {});
  Outcome post();
  void finish_tree();
  void audit();
  Outcome check();
  Outcome check_on_old_cpu(const Strings& earlier_files);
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
  Sections sections_;
  Artifact artifact_;
};

}  // namespace bld::engine
