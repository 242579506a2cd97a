#pragma once

#include <functional>

#include "env/toolfiles.hpp"
#include "model/event.hpp"
#include "store/install.hpp"

namespace bld::engine {

// A variant on its way into a prefix: built here, built on a node, or downloaded.
struct Arrival {
  Manifest manifest;  // the package, as this variant describes it
  Artifact artifact;
  fs::path tree;  // where its files lie now
  fs::path log;   // of its build; empty if that was not in this root
  bool has_shell = false;
  // Hands its files over, with that record. Nothing is taken unless all levels agree.
  std::function<store::StagedArtifact(const Artifact&)> take;

  static Arrival of(Manifest manifest, const store::StagedArtifact& staged, fs::path log = {});
};

struct Assembly {
  const store::Store& store;
  const Package& package;
  const env::ToolfileTemplates& toolfiles;
  fs::path libexec;
  EventStream& events;
  os::Sysroot system;
};

// Makes the package's prefix of the arrivals, lowest level first, and of the levels of `installed` that can stay. It
// holds each arrival against the baseline, and installs all or, after reporting why, nothing.
// Either has the baseline. The caller holds a lease and the package's lock.
std::optional<Manifest> assemble(const Assembly& assembly, const std::optional<Manifest>& installed,
                                 std::vector<Arrival> arrivals);

}  // namespace bld::engine
