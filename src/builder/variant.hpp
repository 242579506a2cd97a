#pragma once

// The variants of a job, from their sources to audited and checked artifacts.

#include <functional>

#include "builder/job.hpp"
#include "builder/machine.hpp"
#include "store/install.hpp"

namespace bld::builder {

// A variant on its way into a prefix: built here, built on a node, downloaded, or taken from an earlier build.
struct Arrival {
  Manifest manifest;  // the package, as this variant describes it
  Artifact artifact;
  fs::path tree;  // where its files lie now
  fs::path log;   // of its build; empty if that was not in this root
  bool has_shell = false;
  // Hands its files over, with that record. Nothing is taken unless all levels agree.
  std::function<store::StagedArtifact(const Artifact&)> take;

  static Arrival of(Manifest manifest, const store::StagedArtifact& staged, fs::path log = {}) {
    const auto take = [folder = staged.folder](const Artifact& artifact) {
      return store::StagedArtifact{artifact, folder};
    };
    return {std::move(manifest), staged.artifact, staged.tree(), std::move(log), false, take};
  }
};

// Builds the levels of a job on this machine, side by side. With `only`, that one level is built, and other processes
// may be building the rest. The caller holds the package's lock, and `job` and `machine` outlive the arrivals.
// After a failure, which it reports, there are none, and the workspaces stay for `bld shell`.
std::vector<Arrival> build_job(const Job& job, Machine& machine, bool keep_going, const std::string& only = {});

// Throws unless this machine has the programs that a build needs.
void require_build_tools(const BuildSettings& settings);

}  // namespace bld::builder
