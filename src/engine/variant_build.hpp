#pragma once

#include <atomic>

#include "engine/phases.hpp"
#include "engine/sources.hpp"
#include "engine/workspace.hpp"

namespace bld::engine {

// What the variants of a package that are built side by side know of each other.
struct Siblings {
  int count = 1;
  std::atomic<int> started = 0;
  std::atomic<bool> abandoned = false;
};

// One variant, from its spec to an audited artifact. Each step reports its own failure and then returns false.
class VariantBuild {
 public:
  // `visible` is what the build sees, `linked` the part of it that is there at run time too.
  VariantBuild(const Context& context, const Package& package, const Variant& variant, const Dependencies& visible,
               const Dependencies& linked, const Sources& sources);

  // Expands the spec, and lays out the sources.
  bool prepare();
  // Runs %prep here, and gives its result to the others.
  bool prep_for(const std::vector<VariantBuild*>& others);
  // Starts no further phase once the siblings are abandoned. When memory runs out, it starts again with fewer jobs.
  bool build(Siblings& siblings);
  // Holds the tree against the baseline's, which ends its audit.
  bool compare(const fs::path& baseline_tree);
  // Moves the files out of the workspace. Throws.
  store::StagedArtifact take_artifact();

  const Recipe& recipe() const { return recipe_; }
  fs::path tree() const { return workspace_.stage().tree(); }
  Manifest manifest() const;

 private:
  bool attempt(Siblings& siblings);
  bool section(const std::string& name, const std::string& script, const std::string& epilogue = {});
  void warn_of_idle_edits(const std::string& section);
  bool post();
  void finish_tree();
  void audit();
  bool check();
  void record_reads();
  Manifest manifest_with_own_tree() const;

  const Context& context_;
  const Package& package_;
  const Variant& variant_;
  const Dependencies& visible_;
  const Dependencies& linked_;
  const Sources& sources_;
  Workspace workspace_;
  Phases phases_;
  Recipe recipe_;
  bool prep_done_ = false;
  int most_jobs_ = 1;
  bool wants_retry_ = false;
  std::uint64_t memory_ = 0;
  store::StagedArtifact artifact_;
};

}  // namespace bld::engine
