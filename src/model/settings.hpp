#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace bld {
namespace fs = std::filesystem;

using Macros = std::map<std::string, std::string>;

// Root and padding together have this many characters, unless a package asks for more.
constexpr int kDefaultPadding = 128;

// The default of `flags`. A cmsdist tree has none, as under cmsBuild.
constexpr const char* kDefaultFlags = "-O2";

// An entry of `system`: a package that the host provides.
struct SystemEntry {
  fs::path prefix;      // empty: the host's usual folders
  std::string probe;    // a shell command that prints the version and fails if the package is missing
  std::string version;  // fixed, in place of a probe
  std::string hint;     // what to do if it is missing
  Place place;
};

// A directive given under `packages`, as if "## name argument" stood at the end of the spec's header.
struct DirectiveSetting {
  std::string name;  // "DROP_FLAGS"
  std::string argument;
  bool enabled = true;  // false cancels the spec's own lines of that name
  Place place;
};

// An entry of `packages`.
struct PackageSettings {
  std::vector<DirectiveSetting> directives;
  Macros defines;
  std::optional<std::string> flags;
  Strings gpu_archs;       // they replace the global ones of their kinds
  Strings host_libraries;  // beside the global ones
  int padding = kDefaultPadding;
  fs::path source;  // as --source
  Place place;
};

// The keys of such an entry that a build need not be told.
struct PackageChoices {
  std::string version;
  Macros compilers;                    // laid over the global ones
  std::optional<std::string> readers;  // a group; empty for everyone
  Place readers_place;
};

// A package of `stack`, with one combination of its entry's matrix.
struct StackItem {
  std::string target;  // PKG or PKG@VERSION
  Strings presets;
  Place place;
};

// A URL that starts with `prefix` is first tried with each replacement in its place. With an empty prefix,
// a replacement is a folder that holds the archives by file name.
struct Mirror {
  std::string prefix;
  Strings replacements;
};

// The key `ci`. Thresholds are in percent.
struct CiSettings {
  Strings packages;  // what `ci run` plans; empty: every spec
  int memory_threshold = 20;
  bool bench = false;
  int bench_threshold = 2;
  struct Axis {
    std::string name;
    Strings presets;
  };
  std::vector<Axis> matrix;
  std::vector<Strings> combinations{{}};  // of one preset for each axis, without the excluded ones

  Strings network;  // the packages that may keep the network
  fs::path over;    // a deployed root, which the tests and their dev areas use in place

  // For the bot.
  Macros repositories;  // by OWNER/NAME in lower case: the PKG or PKG:SourceN that is made from it
  Strings testers;
  Strings signers;
  Strings archs;
  fs::path results;
  std::string url;
  int keep_days = 30;
  int keep_gigabytes = 50;
};

// A system to build in, unpacked.
struct Image {
  fs::path folder;     // empty for the host
  std::string digest;  // of its files
};

// What a build is told of build.yaml and the command line. Paths are absolute.
struct BuildSettings {
  std::vector<fs::path> specs;
  fs::path root;
  std::vector<fs::path> upstreams;
  fs::path cache_dir;  // downloads, the compile cache, and what planning remembers
  fs::path libexec;    // bld's helper programs

  Strings gpu_archs;  // of all kinds
  Macros defines;
  std::map<std::string, SystemEntry> system;
  std::map<std::string, PackageSettings> packages;

  bool sandbox = true;
  bool network_builds = true;  // false refuses a spec with ## NETWORK,
  Strings guarded_builds;      // but for these packages, which reach public addresses through a guard
  bool compile_cache = true;
  fs::path private_compile_cache;  // if set, it gets the new entries, and the usual cache is only read
  bool offline = false;
  int timeout_seconds = 0;  // for each section of a build; 0: none
  int jobs = 1;
  Image image;  // empty until Settings::image_source has been opened
};

// Makes the passwords and tokens among the defines known, so that nothing prints them.
void learn_secret_defines(const BuildSettings& settings);

// With what only planning, fetching and sharing need.
struct Settings : BuildSettings {
  fs::path file;           // empty if there is none
  bool installed = false;  // the file came with bld: nothing is written beside it
  std::vector<fs::path> toolfiles;
  fs::path lock_file;

  std::string arch;    // empty: the host's
  Strings levels;      // those of the platform's machine, the baseline first
  Strings all_levels;  // of every machine
  std::optional<std::string> flags;
  std::string cxx_flags;
  Macros compilers;            // by variable, such as CXX
  std::string image_source;    // a path, oci:PATH[:TAG] or docker://NAME; empty for the host
  Strings optional_gpu_archs;  // join gpu_archs where the toolkit offers them
  Strings host_libraries;
  // By kind: where build.yaml has that list of architectures, and the line. Absent if the command line has it.
  std::map<std::string, std::pair<Place, std::string>> gpu_archs_lines;
  // By package and Source::tag, which is empty for the first download.
  std::map<std::string, std::map<std::string, fs::path>> source_overrides;
  std::map<std::string, PackageChoices> choices;
  std::vector<StackItem> stack;
  Strings presets;        // those that apply
  Strings given_defines;  // the names that the command line defines
  // Whether the command line replaces a setting that enters the hashes.
  bool is_overridden = false;
  // Prefixes below the root that a release has frozen, and that a build would have had to replace.
  std::set<std::string> superseded;
  // By package: further inputs, which keep a change's build out of the prefix of the base's.
  std::map<std::string, HashInputs> extra_inputs;

  std::vector<Mirror> mirrors;
  // If set, sources are fetched through this proxy alone, except for those of the second list.
  std::string guard;
  Strings unguarded_sources;
  Strings caches;               // binary caches, as URLs or folders, in the order of search
  std::vector<fs::path> trust;  // public keys
  CiSettings ci;
};

}  // namespace bld
