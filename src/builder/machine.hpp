#pragma once

#include <mutex>

#include "model/event.hpp"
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

}  // namespace bld::builder
