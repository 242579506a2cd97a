#pragma once

#include "model/plan.hpp"
#include "model/recipe.hpp"
#include "plan/driver_macros.hpp"
#include "plan/shell_world.hpp"
#include "rpmspec/header.hpp"

namespace bld::plan {

// One pass over a spec, as it stands after the preamble.
struct Reading {
  ShellWorld world;
  rpmspec::MacroTable macros;
  rpmspec::MacroTable own{&macros};  // what the spec itself defines
  rpmspec::Expander expander{own, world};
  rpmspec::Header header;
  const std::vector<DirectiveSetting>& directives;
  bool used_identity = false;  // by the preamble

  // `base` holds the macros of the architecture. With `shared`, the preamble is not read again.
  Reading(const BuildSettings& settings, const rpmspec::MacroTable& base, const rpmspec::SpecText& preamble,
          const Facts& facts, ShellWorld of_shell, const Reading* shared = nullptr);

  // Whether the preamble would have done the same for any other package.
  bool suits_all() const;
  void read_header(const rpmspec::SpecText& text);
};

// The scripts of a variant, from the plan alone. `shell` runs %(...), and should see the dependencies.
Recipe make_recipe(const BuildSettings& settings, const Plan& plan, const Package& package, const std::string& level,
                   const BuildPaths& paths, trace::Shell& shell);

}  // namespace bld::plan
