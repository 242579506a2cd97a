#pragma once

// Gathers what a variant's sources say about its level. builder/mixing.hpp draws the conclusions.

#include "builder/mixing.hpp"
#include "builder/sections.hpp"

namespace bld::builder {

// A file that a compiler has read.
struct ReadSource {
  enum class Origin { kOwn, kGenerated, kShared };

  std::string name;  // see LevelEvidence
  fs::path file;     // where bld finds it
  Origin origin = Origin::kShared;
};

// Fills in the evidence from the texts, for a level above the baseline. `dependencies` have been judged already.
void add_following_places(LevelEvidence& evidence, HeaderProbe probe, const LevelTree& own,
                          const std::vector<LevelTree>& dependencies, const std::vector<Dependency>& system,
                          const std::vector<ReadSource>& sources);
// Where nobody has seen which of a dependency's headers were read, all of them count.
std::vector<ReadSource> all_headers(const std::vector<LevelTree>& dependencies);

// The rule for a variant whose tree is finished, with its evidence. A generated source is newer than `start`.
Mixing find_mixing(const Build& build, const Observations& seen, const Artifact& artifact, fs::file_time_type start);

}  // namespace bld::builder
