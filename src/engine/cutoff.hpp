#pragma once

#include "cache/reader.hpp"
#include "engine/assemble.hpp"
#include "engine/job.hpp"
#include "engine/machine.hpp"
#include "engine/witness.hpp"

namespace bld::engine {

// The manifests of a package's builds in the root and the upstream roots, the latest first.
std::vector<fs::path> earlier_builds(const store::Store& store, const Plan& plan, const Package& package);

// Spares a job the levels whose files an earlier build already has, apart from the hashes. Those are restamped: copied,
// with the new hashes in place of the old.
class Cutoff {
 public:
  // The arguments outlive it. The job's dependencies are installed, and the caller holds the package's lock.
  Cutoff(const Job& job, Machine& machine, Witness& witness, cache::Reader& caches);
  Cutoff(const Cutoff&) = delete;
  Cutoff& operator=(const Cutoff&) = delete;
  ~Cutoff();

  // Lowest first, and none unless the baseline is installed or among them. They last as long as this object.
  std::vector<Arrival> restamp();
  // For the other levels, as far as there was an earlier build.
  const Macros& not_restamped() const { return not_restamped_; }

 private:
  struct Wanted {
    const Variant& variant;
    Manifest manifest;
    Lineage lineage;
  };

  std::optional<Arrival> restamp_level(const Variant& variant);
  std::optional<Arrival> from_caches(const Wanted& wanted);
  std::string objection(const Manifest& earlier, const Artifact& artifact, const Wanted& wanted) const;
  Arrival adopt(const Manifest& earlier, store::StagedArtifact staged, const Wanted& wanted,
                const std::string& place) const;

  const Job& job_;
  const Package& package_;
  Machine& machine_;
  Witness& witness_;
  cache::Reader& caches_;
  std::optional<os::TempDir> scratch_;
  Dependencies visible_;
  std::map<fs::path, Manifest> read_;
  Macros not_restamped_;
};

}  // namespace bld::engine
