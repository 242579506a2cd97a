#pragma once

// The macros that cmsBuild gives a spec, and bld in its place.

#include <string>

#include "model/plan.hpp"
#include "model/recipe.hpp"
#include "os/sysroot.hpp"
#include "rpmspec/macro_table.hpp"

namespace bld::plan {

// The package that every other one needs unless it says NOCOMPILER.
inline const std::string kCompilerName = "gcc";

// What one reading of a spec is told.
struct Facts {
  std::string name;  // empty for `bld eval` without a package
  std::string group;
  std::string version;
  std::string full_version;
  std::string revision = "1";
  std::string hash;
  fs::path spec_folder;
  std::string level;
  BuildPaths paths;
  int jobs = 1;
  Macros values;              // further literal macros, such as the lists of dependencies
  std::string flags;          // of the variant, once it has been planned
  std::string default_level;  // see Package
  bool pins_level = true;     // false leaves the macros of the level as the spec defines them
};

// Facts for planning, with stand-ins for all that a hash must not depend on.
Facts planning_facts(const std::string& name, const std::string& level);

Facts build_facts(const BuildSettings& settings, const Plan& plan, const Package& package, const std::string& level,
                  const BuildPaths& paths);

// The entry under `packages`, or an empty one.
const PackageSettings& settings_of(const BuildSettings& settings, const std::string& package);
Strings gpu_archs_of(const BuildSettings& settings, const std::string& package);

// Throws if the architecture names another kind of machine than the one that builds.
void require_buildable(const Plan& plan);

void define_platform(rpmspec::MacroTable& table, const std::string& arch, const Machine& known);
void define_package(rpmspec::MacroTable& table, const BuildSettings& settings, const Facts& facts);
// The part of that which differs between the packages of a plan, unless build.yaml names them.
void define_identity(rpmspec::MacroTable& table, const Facts& facts);
const Strings& identity_macros();
// Throws if the user defines a macro that says where things are or what the package is called.
void check_defines(const BuildSettings& settings);
bool is_level_macro(std::string_view name);
// The digits of the compiler's version at the end of an architecture's name.
std::string compiler_digits(const std::string& arch);

// Specs for Enterprise Linux and Fedora expect build systems to choose lib64, which they do not on every host.

// The files of the host or image that make CMake and Meson choose another folder.
std::vector<fs::path> other_layout_marks(const os::Sysroot& system);

// What the hash of a compiled package gets, if its build must be led to lib64.
std::optional<HashInput> lib64_input(const std::string& arch, const os::Sysroot& system);
bool is_led_to_lib64(const Package& package);

}  // namespace bld::plan
