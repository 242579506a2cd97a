#pragma once

#include "builder/sources.hpp"
#include "env/toolfiles.hpp"
#include "model/plan.hpp"

namespace bld::builder {

// Some levels of one package to build and install. A plain value: whoever runs it needs the root, the files that it
// names, and a machine like plan.host, but no build.yaml, no spec and no network.
struct Job {
  BuildSettings settings;
  Plan plan;  // see Plan::part_for
  Strings levels;
  Sources sources;
  fs::path specs;  // a copy of the spec folders; empty unless the spec names them
  env::ToolfileTemplates toolfiles;
  // What the prefix held when the job was made: see installed_mark(). With `joins`, its other levels stay.
  std::string replaces;
  bool joins = false;
  std::string not_restamped;  // why no earlier build could serve, for the record

  const Package& package() const { return plan.packages().back(); }
};

// Changes with each install of the package. Empty if it is not installed.
std::string installed_mark(const Job& job);

// The text holds the passwords of the job's defines and addresses. Reading it learns them as secrets.
std::string write_job(const Job& job);
Job read_job(std::string_view text, const std::string& origin);

}  // namespace bld::builder
