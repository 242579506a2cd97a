#pragma once

// What decides a variant's files, in terms that no hash enters.

#include "audit/hidden_hashes.hpp"
#include "engine/workspace.hpp"
#include "store/install.hpp"

namespace bld::engine {

// Whether the build may look at its dependencies' levels above its own. From any other they are hidden.
bool sees_all_levels(const Package& package, const Recipe& recipe, const BuildPaths& paths);

Stamps labels_of(const Lineage& lineage);

// All but what only the files can tell. `recipe` is expanded for one job.
Lineage plan_lineage(const Job& job, const Variant& variant, const Recipe& recipe, const Workspace& workspace,
                     const Dependencies& visible);
// The part of Lineage::recipe that decides the files, without what only judges them.
std::string making_digest(const Job& job, const Variant& variant, const Recipe& recipe, const Workspace& workspace,
                          const Stamps& labels);
// Likewise, for the build folder after %prep.
std::string prep_digest(const Job& job, const Variant& variant, const Recipe& recipe, const Workspace& workspace,
                        const Lineage& lineage);

audit::Given given_to(const Job& job, const Recipe& recipe, const Workspace& workspace);
// Adds the rest.
void complete_lineage(store::StagedArtifact& staged, const Job& job, const audit::Given& given);

// Adds what the dependencies have read to what the variant's own build has.
void inherit_reads(Artifact& artifact, const Job& job, const Dependencies& visible);

}  // namespace bld::engine
