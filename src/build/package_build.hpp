#pragma once

#include "build/context.hpp"
#include "build/sources.hpp"

namespace bld::build {

// Builds the variants that `decision` names, side by side, and installs them together with those to keep, or
// installs nothing. The caller holds the package's lock, and `decisions` has the dependencies' manifests.
// After a failure, which it reports, the work folder stays for `bld shell`.
std::optional<Manifest> build_package(const Context& context, const Package& package, const Decision& decision,
                                      const Decisions& decisions, const Sources* sources);

}  // namespace bld::build
