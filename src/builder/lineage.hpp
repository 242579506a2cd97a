#pragma once

// What a build records of its package, and what decides a variant's files in terms that no hash enters.

#include "builder/workspace.hpp"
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

// What a build of a variant would be told, and what it would record without reading anything.
struct Expectation {
  Manifest manifest;  // without variants
  Lineage lineage;    // without what only the files can tell
  Reads inherited_reads;
  EarlierNames earlier_names;  // of its dependencies
};

// `recipe` is expanded for one job.
Expectation expect(const Workspace& workspace, const Recipe& recipe);
// The same for each level of a job whose dependencies are installed. It builds nothing.
std::vector<Expectation> expect(const Job& job, Machine& machine);

// Adds what the files tell: their digest, and whether their names keep them from serving another hash.
void complete_lineage(store::StagedArtifact& staged, const fs::path& root);

}  // namespace bld::builder
