#pragma once

#include <memory>

#include "model/plan.hpp"
#include "model/recipe.hpp"
#include "plan/host.hpp"
#include "plan/lint.hpp"
#include "sandbox/shell.hpp"

namespace bld::plan {

// Turns settings and specs into a plan, without the network. It reads each file once, so it sees no later edit.
class Planner {
 public:
  // `settings` must outlive it.
  explicit Planner(const Settings& settings);
  ~Planner();

  // Each target is "PKG" or "PKG@VERSION".
  Plan plan(const Strings& targets);
  // Safe between threads, after plan(). `shell` runs %(...), and should see the dependencies.
  Recipe recipe(const Plan& plan, const Package& package, const Variant& variant, const BuildPaths& paths,
                sandbox::Shell& shell) const;
  // Expands macros: with those of the package's header, unless `package` is empty.
  std::string evaluate(const std::string& text, const std::string& package);

  // The problems of these packages' specs, or of all spec files, and the errors in what they need. Sorted by place.
  std::vector<Problem> lint(const Strings& targets, const PinTest& is_pinned);

  // Of the spec files, sorted.
  Strings spec_names();
  HostProbe& probe() { return probe_; }
  HostFiles host_files() const { return HostFiles(memo_); }

 private:
  struct Parts;
  Parts& parts();

  const Settings& settings_;
  mutable Memo memo_;
  HostProbe probe_;
  std::unique_ptr<Parts> parts_;  // made at the first use, since that asks the host
};

}  // namespace bld::plan
