#pragma once

// Decides from the evidence whether a variant may meet code of another level.

#include "builder/level_words.hpp"
#include "model/manifest.hpp"
#include "platform/platform.hpp"
#include "store/store.hpp"

namespace bld::builder {

// A variant's tree, or the one that serves that level in a dependency.
struct LevelTree {
  const Manifest* package;
  const Artifact* artifact;
  fs::path tree;
  fs::path seen;  // by a compiler
};

// The dependency to which a header of LevelEvidence belongs, or nothing.
std::string owner_of(const std::string& header);
// Whether its installed headers or modules mean something else than the baseline's.
bool offers_following_headers(const Artifact& artifact);

// The rule for a variant above the baseline. `dependencies` are those that its build could see.
Mixing judge_mixing(LevelEvidence evidence, const LevelTree& own, const std::vector<LevelTree>& dependencies,
                    const std::string& baseline);
// Adds what no variant's own build can know: where the baseline's was configured otherwise, or wrote other headers.
LevelEvidence beside_baseline(const LevelTree& own, const LevelTree& baseline);
// Whether the first allows less than the second.
bool is_stricter(const Mixing& mixing, const Mixing& other);

// Makes the tree and its list of files follow the artifact's rule.
void apply_mixing(Artifact& artifact, const fs::path& tree, const fs::path& root);
// The audit of a variant that is withheld, which says what would gain the level back.
AuditReport audit_of_withheld(const Artifact& artifact);

// Judges the variants of earlier releases again, which let levels mix on less evidence.

// Why the levels of an installed package must not mix as they do, or nothing. It remembers the answer by the variant's
// key.
std::string wrong_mixing(const store::Store& store, platform::Platform& platform, const Manifest& installed);
// The same from memory alone, for a package whose files are not here.
std::string known_wrong_mixing(platform::Platform& platform, const Manifest& manifest);

}  // namespace bld::builder
