#pragma once

#include <list>

#include "engine/variant_build.hpp"

namespace bld::engine {

// Builds the variants that `decision` names, side by side, and installs them together with those to keep, or
// installs nothing. The caller holds the package's lock, and `decisions` has the dependencies' manifests.
// After a failure, which it reports, the work folder stays for `bld shell`.
std::optional<Manifest> build_package(const Context& context, const Package& package, const Decision& decision,
                                      const Decisions& decisions, const Sources* sources);

// Steps of that, for those who end otherwise.
Dependencies installed_of(const Plan& plan, const std::vector<const Package*>& closure, const Decisions& decisions);
bool prepare_all(const Context& context, std::list<VariantBuild>& builds);
bool build_all(const Context& context, std::list<VariantBuild>& builds);
// The installed artifacts that stay, levels that this run did not ask for among them, staged below `scratch`.
std::vector<store::StagedArtifact> kept_artifacts(const Context& context, const Package& package,
                                                  const Decision& decision, const Sources* sources,
                                                  const fs::path& scratch);
// With the toolfile templates. `manifest` is that of the baseline.
Manifest install_artifacts(const Context& context, const Package& package, Manifest manifest,
                           std::vector<store::StagedArtifact> artifacts);

}  // namespace bld::engine
