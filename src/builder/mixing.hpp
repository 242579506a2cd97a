#pragma once

#include "builder/header_probe.hpp"
#include "model/manifest.hpp"
#include "platform/platform.hpp"
#include "store/store.hpp"

namespace bld::builder {

// A variant's tree, or that of one of its dependencies.
struct ProbedTree {
  const Manifest* package;
  const Artifact* artifact;
  fs::path tree;
  fs::path seen;
  // Of a dependency that lacks the level: those of its files that the build read. Unknown if nobody watched.
  std::optional<Strings> used;
};

// The rule for a variant above the baseline. It is empty if the preprocessor cannot tell.
// `dependencies` is its run closure.
Mixing find_mixing(HeaderProbe probe, const ProbedTree& own, const std::vector<ProbedTree>& dependencies,
                   const std::vector<Dependency>& system, const std::string& baseline);

// Of a package from before variants had a rule: why its levels must not mix as they do, or nothing. It remembers the
// answer by the variant's key.
std::string wrong_mixing(const store::Store& store, platform::Platform& platform, const Manifest& installed);
// The same from memory alone, for a package whose files are not here.
std::string known_wrong_mixing(platform::Platform& platform, const Manifest& manifest);

}  // namespace bld::builder
