#pragma once

#include <list>

#include "app/installation.hpp"
#include "builder/workspace.hpp"
#include "config/config.hpp"
#include "engine/run.hpp"
#include "plan/planner.hpp"
#include "reuse/decision.hpp"
#include "store/current.hpp"
#include "store/lease.hpp"

namespace bld::app {

// A build.yaml with its specs and its root: load, plan and run, as a library.
class Project {
 public:
  // `command` gives the start of the command lines that hints suggest. It is asked anew each time, since only planning
  // may show that a define is a password.
  explicit Project(config::Options options, std::function<std::string()> command = {});
  explicit Project(config::Config settings);

  const config::Config& settings() const { return settings_; }
  std::string command() const { return command_ ? command_() : "bld"; }
  const Installation& installation() const { return installation_; }
  const store::Store& store() const { return store_; }
  // The first call opens the image, and asks the GPUs' toolkits what they offer.
  plan::Planner& planner();
  // Where the system that a package was built on lies here: in its image, or else on the host.
  os::Sysroot system_of(const Manifest& manifest);

  // What a build would do with the plan. With `events` the caches are asked too, and their faults go there as notes.
  reuse::Decisions decide(const Plan& plan, EventStream* events = nullptr);
  // The build with the planned hash, if the root has it.
  std::optional<Manifest> find(const Plan& plan, const Package& package) const;
  // Plans and builds, here unless the request names an executor.
  // The events of a run that has work to do are saved in the root. Returns whether all went well.
  // With `later`, the users' defaults stay as they are, and the caller records those builds once the rest has gone
  // well.
  bool build(engine::Request request, EventStream& events, std::vector<store::Build>* later = nullptr);
  // Closes or opens the package as `readers` says.
  void apply_readers(const std::string& package) const;
  // The scripts of a variant, for reading: no build is under way, and dependencies may be missing.
  Recipe expand(const Plan& plan, const Package& package, const Variant& variant,
                const fs::path& work = builder::kSandboxWork);

  // PKG or PKG@VERSION with the planned hash, or PKG/HASH. If that is not installed, the error lists what is.
  Manifest installed(const std::string& target) { return installed(Strings{target}).front(); }
  // As one `bld build` of them all has left them, or else as a build of each alone has.
  std::vector<Manifest> installed(const Strings& targets);
  // The same for running them. Where this machine lacks the specs or the tools to plan, or has other tools by now, they
  // are the builds that users get.
  std::vector<Manifest> usable(const Strings& targets);
  // Until this object ends, no other run takes away the files of the package or of its dependencies.
  Manifest hold(Manifest manifest);

 private:
  bool run_around_releases(Plan& plan, const engine::Request& request, EventStream& events);
  Manifest installed_by_hash(const std::string& target) const;
  Manifest installed_as_planned(const Plan& plan, const std::string& target) const;
  std::vector<Manifest> builds_for(const std::string& target) const;
  std::optional<Manifest> current_build(const std::string& target) const;
  std::optional<Manifest> built_before_update(const Strings& targets, const std::string& target);

  std::function<std::string()> command_;
  Installation installation_;
  config::Config settings_;
  store::Store store_;
  std::optional<plan::Planner> planner_;
  std::list<store::Lease> leases_;
};

// The package in that directory, which `manifest` needs. Throws if it is gone.
Manifest find_needed(const store::Store& store, const Manifest& manifest, const std::string& directory);
// Its installed run-time dependencies, dependencies first, and itself last.
std::vector<Manifest> with_dependencies(const store::Store& store, Manifest manifest);

}  // namespace bld::app
