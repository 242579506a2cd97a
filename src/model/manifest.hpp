#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "base/layout.hpp"
#include "base/machine.hpp"
#include "model/audit.hpp"
#include "model/json.hpp"
#include "model/reads.hpp"
#include "model/recipe.hpp"

namespace bld {

// One entry of an artifact.
struct FileEntry {
  enum class Type { kFolder, kLink, kText, kData, kProgram, kLibrary };  // the last two are ELF

  std::string path;
  Type type = Type::kData;
  unsigned mode = 0;
  std::uint64_t size = 0;
  std::string sha256;
  std::string target;       // of a link
  bool holds_root = false;  // it must be edited when it moves to another root
  // Of a root file that the build only appended to: how many of its lines were there before. Otherwise -1.
  int earlier_lines = -1;
  std::string same_as;  // of a hard link: the path of the file's first entry

  bool is_file() const { return type != Type::kFolder && type != Type::kLink; }
  bool is_fortran_module() const { return is_file() && (path.ends_with(".mod") || path.ends_with(".smod")); }
};

void to_json(Json& json, const FileEntry& file);
void from_json(const Json& json, FileEntry& file);

// What of a variant's sources means something else than at the baseline. A header is named by its path if it is the
// host's, as PACKAGE:PATH if it is a dependency's, and by its place in the tree if the package installs it.
struct LevelEvidence {
  std::string offered;              // the first such place in its installed headers
  std::vector<std::string> shared;  // such headers of others that its compilers have read
  std::string inside;               // the first such place in its other sources
  std::string record;               // the first of those that lies in a struct, union or class
  std::vector<std::string> linked;  // the dependencies whose archives its compilers have read

  // These only tell something beside the baseline's.
  std::string configuration;  // a digest of its options, its sources' names and what it generated; empty if unknown
  std::map<std::string, std::string> settings;  // each macro that it sets and such a header names: its value
  std::map<std::string, std::string> named_in;  // and that header

  bool operator==(const LevelEvidence&) const = default;
  bool follows_level() const { return !offered.empty() || !shared.empty() || !inside.empty(); }
};

// Whether a variant's libraries may meet code of another level.
struct Mixing {
  std::string rule;  // one of those below; empty if the variant is from before bld asked
  std::string why;
  bool on_request = false;     // it is bound and may load plugins of the baseline, so no launcher chooses it
  bool needs_machine = false;  // it is withheld because its build needs a CPU of its level
  LevelEvidence evidence;

  static constexpr const char* kFree = "free";
  // Its libraries have names of their own, and serve only code that was built against this variant.
  static constexpr const char* kBound = "bound";
  // It would need a dependency at a level that this lacks. It has no files, and the baseline stands for it.
  static constexpr const char* kWithheld = "withheld";
};

void to_json(Json& json, const Mixing& mixing);
void from_json(const Json& json, Mixing& mixing);

// What lets a variant's files serve a package with another hash. No digest here depends on a hash or on the root.
struct Lineage {
  std::string recipe;  // a digest of all that the build was told; empty if only a build can tell what comes of it
  std::map<std::string, std::string> against;  // by dependency: a digest of what the build was given of it
  std::map<std::string, std::string>
      hashes;            // by name: the package's own and those of these, as they were in the build
  std::string content;   // a digest of its files
  std::string obstacle;  // why they cannot serve another hash
  std::string history;   // for a user: what it was restamped from, or why it was not

  // Two variants with the same one would get the same files.
  std::string key() const;
};

// Whose reads were recorded. Only earlier releases recorded less than all.
enum class Observed { kNothing, kCompilers, kAll };

// Prefixes that a package's files may name although they are no longer its own or its dependencies', each with the
// prefix that has taken its place. All are relative to the root.
using EarlierNames = std::map<std::string, std::string>;
// The hash with which such a name ends.
std::string hash_in(const std::string& name);

// A variant as it was built.
struct Artifact {
  std::string level;
  std::string key;
  HashInputs inputs;
  std::string flags;
  std::string padding;  // <root>/<padding> is the alias that its binaries know
  std::string sandbox;  // "bubblewrap" or "none"
  bool network = false;
  std::string check;               // "passed", "skipped" (the machine cannot run the level) or "none"
  std::uint64_t check_memory = 0;  // the peak of its largest process, in bytes
  Strings check_folder;            // the names in the folder where %check started
  std::vector<UsedSource> sources;
  Reads reads;
  Reads inherited_reads;  // those of its build dependencies, which may not be there to answer for themselves
  Observed observed = Observed::kNothing;
  bool has_replaced_hashes = false;  // release 0.1.0 has edited its files to restamp it, which may have corrupted them
  EarlierNames earlier_names;
  std::vector<FileEntry> files;       // relative to its tree
  std::vector<FileEntry> root_files;  // what %post wrote elsewhere, relative to the root
  Strings library_dirs;               // the folders of its tree that hold shared libraries
  Strings kept;                       // the build dependencies that its files name, as directories below the root
  Mixing mixing;
  Lineage lineage;
  bool has_results = false;  // in layout::kResults
  AuditReport audit;
  std::map<std::string, double> seconds;  // by phase

  const FileEntry* find(std::string_view path) const;
  std::uint64_t size() const;
  // The same for two variants only if their files are, with the hashes and the root masked.
  std::string files_state() const;
  bool is_bound() const { return mixing.rule == Mixing::kBound; }
  bool is_withheld() const { return mixing.rule == Mixing::kWithheld; }
};

// A key covers a source's alternates, and not which of them a build got.
bool are_same_archives(const std::vector<UsedSource>& a, const std::vector<UsedSource>& b);
// Of two artifacts with one key: whether they were also built from the same archives, read the same, and came out the
// same.
bool is_from_same_inputs(const Artifact& a, const Artifact& b);

struct Dependency {
  std::string name;
  std::string version;  // the full one
  std::string hash;
  std::string directory;      // below the root; empty for a system package
  std::string system_prefix;  // empty for all others
};

// <prefix>/.bld/manifest.json. It holds all that the derived files are made from, so they need no spec.
struct Manifest {
  std::string name;
  std::string group;
  std::string version;
  std::string full_version;
  std::string revision;
  std::string hash;
  std::string arch;
  std::string root;  // as its text files name it
  HashInputs inputs;
  std::vector<Dependency> dependencies;  // the run closure, dependencies first
  Strings gpu_archs;                     // stored as one list for each kind
  // In the values, ${BLD_PREFIX} stands for the package's tree and ${BLD_ROOT} for the root.
  std::vector<EnvStep> env;
  bool auto_dependencies = true;
  bool mixes_levels = false;
  Strings bench;
  Strings results;
  Tolerance tolerance;
  Strings dispatches;
  Strings host_libraries;
  std::map<std::string, std::string> toolfiles;  // the templates, by file name
  std::vector<Artifact> variants;                // the baseline first
  Strings launchers;                             // programs and plugins of the baseline that a launcher stands in for
  Strings shadowing_dirs;  // library folders that would break this host's programs from LD_LIBRARY_PATH
  About about;
  std::string post;  // its %post, if that writes elsewhere in the root; with the paths as in `env`

  // Below the root.
  fs::path directory() const { return fs::path(arch) / group / name / full_version; }
  // The value of that input of its hash, or nothing.
  std::string input(std::string_view label) const;
  // The digest of the image that it was built in. Empty for a host.
  std::string image() const { return input("image"); }
  // "gcc 12.2.0", or those of `compilers`, with commas between them. Empty if it needs none.
  std::string compiler() const;
  // The directories of those dependencies that are no system packages.
  Strings dependency_directories() const;
  // The folders of its tree that `env` gives to that variable.
  Strings own_folders_in(std::string_view variable) const;
  // The weakest of its variants'.
  std::string grade() const;
  const Artifact* find(std::string_view level) const { return find_by(variants, level, &Artifact::level); }
  Strings levels() const;
  const Machine& machine() const;
  // Whether the loader of its system chooses among its libraries, by the glibc-hwcaps folders.
  bool loader_chooses() const;
  // Of all variants.
  Strings kept() const;
  EarlierNames earlier_names() const;
  Macros files_states() const;  // by level
  // That level, or the baseline if that is missing or withheld.
  const Artifact& artifact_for(std::string_view level) const;
  // The tree of artifact_for(level).
  fs::path tree(const fs::path& prefix, std::string_view level) const;
};

// In a key of Reads, the level that stands for all of a dependency's, and the state that goes with it.
constexpr const char* kAllLevels = "*";
std::string state_of_all_levels(const Macros& files_states);

// The tree of a level other than the baseline.
fs::path variant_tree(const fs::path& prefix, std::string_view level);

std::string write_manifest(const Manifest& manifest);
Manifest read_manifest(std::string_view text, const std::string& origin);

}  // namespace bld
