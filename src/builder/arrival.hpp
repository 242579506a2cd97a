#pragma once

#include <functional>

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

}  // namespace bld::builder
