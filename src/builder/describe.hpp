#pragma once

#include "model/event.hpp"
#include "model/manifest.hpp"
#include "model/plan.hpp"

namespace bld::builder {

Dependency as_dependency(const Plan& plan, const Package& package);

// The manifest that the plan and an expanded spec imply, without variants and toolfiles.
Manifest describe_package(const Plan& plan, const Package& package, const Recipe& recipe, const BuildPaths& paths);

event::VariantReady ready_event(const std::string& package, const Artifact& artifact);

// A command of the package for a user to try, or nothing.
std::string example_command(const Manifest& manifest);

}  // namespace bld::builder
