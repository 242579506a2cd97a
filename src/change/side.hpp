#pragma once

#include "app/project.hpp"

namespace bld::change {

// Scratch copies of the repository that holds the current folder, which is only read.
class Checkouts {
 public:
  Checkouts();

  const fs::path& repository() const { return repository_; }
  bool has_uncommitted_changes() const;
  // The full name of a commit. `option` is where the user gave it.
  std::string resolve(const std::string& ref, const std::string& option) const;

  // `base` with `others` merged on top, in a folder of its own. A conflict is a failure.
  void make(const std::string& side, const std::string& base, const Strings& others) const;
  // A path of the repository, in that side's copy. Any other stays as it is.
  fs::path in_copy(const std::string& side, const fs::path& path) const;
  // A path that was resolved from within that side's copy, as if it had been resolved from the repository.
  fs::path real(const std::string& side, const fs::path& path) const;

  // A folder that ends with the copies.
  fs::path scratch(const std::string& name) const { return scratch_ / name; }

 private:
  fs::path repository_;
  os::TempDir scratch_;
};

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
  const Manifest* installed(const std::string& name) const {
    return installed_.contains(name) ? &installed_.at(name) : nullptr;
  }

 private:
  app::Project project_;
  engine::Request request_;
  Plan plan_;
  std::map<std::string, std::string> errors_;
  std::vector<Event> events_;
  std::map<std::string, Manifest> installed_;
};

}  // namespace bld::change
