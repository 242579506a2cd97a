#pragma once

#include "model/manifest.hpp"
#include "model/plan.hpp"

namespace bld::env {

// A package's templates, from the first folder that has any.
struct ToolfileTemplates {
  std::map<std::string, std::string> texts;  // by file name
  fs::path folder;
  bool of_cmsdist = false;  // its own scripts set further placeholders, when its toolbox is built

  // For Manifest::toolfiles. Throws a usage error for a placeholder that nothing fills; a template of cmsdist is then
  // left out, and named in `notes`.
  std::map<std::string, std::string> fillable(const Manifest& package, Strings* notes = nullptr) const;
};

// Throws a usage error for a mistake in one, so call it before the build.
ToolfileTemplates load_toolfile_templates(const Settings& settings, const Package& package);

// The SCRAM toolfiles by file name. Pure.
std::map<std::string, std::string> fill_toolfiles(const Manifest& package, const fs::path& root);

}  // namespace bld::env
