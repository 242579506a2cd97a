#pragma once

#include "app/project.hpp"

namespace bld::app {

// What one plan can hold of a stack, or the packages that the command line names.
struct StackPart {
  Project* project;
  Strings targets;
  Strings presets;  // of the stack's entry

  // "tool@1.0 with clang", for a heading.
  std::string title() const;
};

// The key `stack`, with a project for each combination of presets.
class SiteStack {
 public:
  // Without `targets`, the parts are the stack's. The first part that lists a package has its default build.
  SiteStack(Project& project, const config::Options& options, const Strings& targets);

  const Project& site() const { return project_; }
  const std::vector<StackPart>& parts() const { return parts_; }
  // Calls `build` for each part, which hands its second argument to Project::build and returns whether all went well.
  // The users' defaults move only if the whole stack is built.
  void build(bool keep_going, const std::function<bool(const StackPart&, std::vector<store::Build>*)>& build) const;

 private:
  Project& project_;
  bool is_named_;
  bool is_varied_;
  std::map<Strings, Project> projects_;
  std::vector<StackPart> parts_;
};

}  // namespace bld::app
