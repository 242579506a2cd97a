#pragma once

#include <memory>

#include "model/plan.hpp"
#include "platform/platform.hpp"

namespace bld::plan {

struct Draft;
class SpecReader;

// Turns settings and specs into a plan, without the network. It reads each file once, so it sees no later edit.
class Planner {
 public:
  // `settings` must outlive it.
  explicit Planner(const Settings& settings);
  ~Planner();

  // Each target is "PKG" or "PKG@VERSION".
  Plan plan(const Strings& targets);

  // Expands macros: with those of the package's header, unless `package` is empty.
  std::string evaluate(const std::string& text, const std::string& package);

  struct Faults {
    std::vector<Error> errors;
    std::vector<Error> unknown_packages;  // under `packages` in build.yaml
  };
  // Shows `visit` the drafts of these packages, or of all spec files. It goes on after an error in what they need.
  Faults survey(const Strings& targets, const std::function<void(const Draft&, const SpecReader&)>& visit);

  // Of the spec files, sorted.
  Strings spec_names();
  const Settings& settings() const { return settings_; }
  platform::Platform& platform() { return platform_; }

 private:
  struct Parts;
  Parts& parts();

  const Settings& settings_;
  platform::Platform platform_;
  std::unique_ptr<Parts> parts_;  // made at the first use, since that asks the host
};

}  // namespace bld::plan
