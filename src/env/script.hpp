#pragma once

#include "model/manifest.hpp"

namespace bld::env {

enum class Shell { kSh, kCsh, kFish };

// Also takes bash, dash, ksh, zsh and tcsh, with or without a folder. Throws a usage error for the rest.
Shell parse_shell(std::string_view name);

// Installed packages to be used together.
struct Selection {
  std::vector<const Manifest*> packages;  // dependencies first
  std::vector<Dependency> system;
  fs::path root;      // as the script's user sees it
  std::string level;  // if set, programs and libraries are pinned to it
  bool for_build = false;
  // A build for a level that the machine cannot run links against that level, but runs what the machine can.
  // If unset, the CPU is asked.
  std::optional<bool> level_runs_here;
  fs::path plain_root;  // if `root` is a padded alias
  // cmsBuild exports no ZLIB_VERSION, and the configure scripts that its specs run have variables of such names.
  bool exports_versions = true;

  // A whole closure, which must outlive it, with the system packages that it needs.
  static Selection of(const std::vector<Manifest>& closure, const fs::path& root);
};

// For `bld env`, `bld run` and builds. It loads no file of bld's, and still works with its line breaks
// turned into blanks, as `eval` of a command's output does.
std::string script(Shell shell, const Selection& selection);

// What that script sets on any machine, for a place where no script runs. `base` is what is set before.
Macros plain_variables(const Selection& selection, Macros base);

// The derived files of a prefix (init.sh, init.csh, toolfiles, module files), by path relative to it. Pure.
// A path that the baseline's artifact has is left out: the package's own file wins.
// With the manifests of all its `dependencies`, the scripts are larger and quicker.
Macros profile_files(const Manifest& package, const fs::path& root, const std::vector<Manifest>& dependencies = {});

}  // namespace bld::env
