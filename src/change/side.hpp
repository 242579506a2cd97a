#pragma once

#include "app/project.hpp"
#include "change/checkouts.hpp"

namespace bld::change {

// The build.yaml, by its path in the repository if that side has one. The work tree may have lost it.
std::optional<fs::path> find_config(const Checkouts& checkouts, const std::string& side, config::Options options);
// The settings that `options` give in that side's copy. The root, the caches and what else is no input stay outside it.
config::Config settings_of_side(const Checkouts& checkouts, const std::string& side, config::Options options);

// By a package's hash and levels: the events of its failed build.
using Failures = std::map<std::string, std::vector<Event>>;

// The base or the change: a project, and as much of it as can be planned.
class Side {
 public:
  // `request` gives all but the targets of each build.
  Side(config::Config settings, engine::Request request)
      : project_(std::move(settings)), request_(std::move(request)) {}

  app::Project& project() { return project_; }
  const config::Config& settings() const { return project_.settings(); }
  const store::Store& store() const { return project_.store(); }

  // One broken spec does not hide the others.
  void plan_all(const Strings& targets);
  const Plan& plan() const { return plan_; }
  // The targets that could not be planned, and why.
  const std::map<std::string, std::string>& errors() const { return errors_; }

  // Goes on past failures, which become events. A hash that has failed before is not tried again.
  void build(Strings targets, const std::function<void(const Event&)>& show, Failures& known);
  const std::vector<Event>& events() const { return events_; }
  // As the build left it.
  const Manifest* installed(const std::string& name) const;

 private:
  app::Project project_;
  engine::Request request_;
  Plan plan_;
  std::map<std::string, std::string> errors_;
  std::vector<Event> events_;
  std::map<std::string, Manifest> installed_;
};

}  // namespace bld::change
