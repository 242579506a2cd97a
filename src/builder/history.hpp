#pragma once

#include "model/settings.hpp"

namespace bld::builder {

// What one variant of a package took at its latest build on this machine. Zero means unknown.
struct History {
  double seconds = 0;
  std::uint64_t memory = 0;  // the peak of the largest process, in bytes
};

// Both fail silently: the record only guides the order and the number of jobs.
History read_history(const BuildSettings& settings, const std::string& package);
void write_history(const BuildSettings& settings, const std::string& package, const History& history);

// How many of the run's jobs fit into memory, if each is as large as that package's largest.
int jobs_that_fit(const BuildSettings& settings, const History& history);

}  // namespace bld::builder
