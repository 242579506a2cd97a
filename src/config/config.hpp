#pragma once

#include "base/machine.hpp"
#include "model/settings.hpp"

namespace bld::config {

// The key `slurm`.
struct SlurmSettings {
  std::string partition;
  int cpus = 0;                                    // of each job; 0: as -j
  Strings options;                                 // more words for sbatch
  std::map<std::string, std::string> constraints;  // by level
};

// build.yaml and the command line, merged and checked.
struct Config : Settings {
  SlurmSettings slurm;
};

// The command line, raw.
struct Options {
  std::optional<fs::path> config;
  std::optional<fs::path> root;
  Strings specs;
  std::string arch;
  std::string image;
  std::string sandbox;  // "", "none" or "bubblewrap"
  std::string time_limit;
  Strings levels;                            // an item may hold commas
  Strings presets;                           // likewise
  fs::path presets_file;                     // whose presets those are, if not the build.yaml's own
  std::map<std::string, Strings> gpu_archs;  // likewise, by kind
  Strings defines;                           // NAME=VALUE
  Strings sources;                           // PKG=PATH or PKG:SourceN=PATH
  Strings upstreams;
  Strings caches;  // in place of the file's
  Strings trust;   // beside the file's
  bool offline = false;
  int jobs = 0;               // 0: all CPUs
  fs::path installed_config;  // the last resort; may not exist
  fs::path libexec;
};

// Throws unless that folder is a root.
fs::path checked_upstream(const std::string& text, const fs::path& base);
// The build.yaml that applies. Empty if there is none.
fs::path find_config_file(const Options& options);
// The defaults, then build.yaml, then the command line. Writes nothing.
Config load_settings(const Options& options);

// Keeps the levels of the machine that `arch` names, or else of that one. Call it again once an image is open.
void choose_levels(Settings& settings, const Machine& of_platform);

}  // namespace bld::config
