#pragma once

#include "engine/phases.hpp"
#include "model/manifest.hpp"

namespace bld::engine {

// The end of a variant's audit: it tells the findings to the log and the events. It needs no workspace.
class Verdict {
 public:
  Verdict(Phases& phases, Artifact& artifact) : phases_(phases), artifact_(artifact) {}

  // Reports the variant, and throws, if its audit has found an error.
  void require_clean();
  // Holds the tree against the baseline's, unless it is that tree, and reports the variant.
  bool compare(const fs::path& baseline_tree, const fs::path& tree);

 private:
  void report();

  Phases& phases_;
  Artifact& artifact_;
};

}  // namespace bld::engine
