#pragma once

#include <mutex>

#include "model/event.hpp"
#include "model/plan.hpp"
#include "model/settings.hpp"
#include "platform/platform.hpp"
#include "sched/jobserver.hpp"
#include "store/store.hpp"

namespace bld::builder {

// Some of a package's dependencies, as installed.
struct Dependencies {
  std::vector<const Manifest*> packages;  // dependencies first
  std::vector<Dependency> system;
};

// By its key, and whatever it was seen to read.
bool has_variant(const Manifest& manifest, const Variant& variant);
bool has_all_variants(const Manifest& manifest, const Package& package);

// What the jobs of one process share. Safe between threads.
class Machine {
 public:
  // The references outlive it.
  Machine(const store::Store& root, platform::Platform& host, EventStream& stream, int jobs)
      : store(root), platform(host), events(stream), slots(jobs) {}

  // Throws unless each is installed as planned, and intact. It looks at a package once.
  Dependencies installed(const Plan& plan, const std::vector<const Package*>& packages);

  const store::Store& store;
  platform::Platform& platform;
  EventStream& events;
  sched::Jobserver slots;

 private:
  std::mutex mutex_;
  std::map<std::string, Manifest> installed_;
};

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

// The folders of a package's compile cache, for platform::ShimRequest. Each package has its own, so that no build can
// plant an entry for another.
std::vector<fs::path> compile_caches(const BuildSettings& settings, const Package& package);

// Deletes the longest unused entries until `most_bytes` are left. Looks at most once a day.
void trim_compile_cache(const BuildSettings& settings, std::uint64_t most_bytes = 5'000'000'000);

}  // namespace bld::builder
