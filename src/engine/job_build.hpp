#pragma once

#include <list>

#include "engine/variant_build.hpp"

namespace bld::engine {

// Builds levels of a job on this machine, side by side. The caller holds the package's lock.
class JobBuild {
 public:
  // Both outlive it. With `only`, that one level is built, and other processes may be building the rest.
  JobBuild(const Job& job, Machine& machine, std::string only = {})
      : job_(job), machine_(machine), only_(std::move(only)) {}

  // After a failure, which it reports, the workspaces stay for `bld shell`.
  // With `may_resume`, it may take over the files that the audit has refused last time.
  bool run(bool keep_going, bool may_resume = false);
  // After that.
  std::vector<Arrival> arrivals();
  void discard_workspaces() const;

 private:
  const Job& job_;
  Machine& machine_;
  std::string only_;
  Dependencies visible_;
  Dependencies linked_;
  std::list<VariantBuild> builds_;
};

// Throws unless this machine has the programs that a build needs.
void require_build_tools(const BuildSettings& settings);

// Assembles the job's package from those.
bool install_arrivals(const Job& job, Machine& machine, const std::optional<Manifest>& installed,
                      std::vector<Arrival> arrivals);

}  // namespace bld::engine
