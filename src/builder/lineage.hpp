#pragma once

// What decides a variant's files, in terms that no hash enters.

#include "builder/workspace.hpp"

namespace bld::builder {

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
