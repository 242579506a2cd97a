#pragma once

#include "base/hash.hpp"
#include "base/layout.hpp"
#include "model/audit.hpp"
#include "model/file_entry.hpp"
#include "model/mixing.hpp"
#include "model/reads.hpp"
#include "model/recipe.hpp"
#include "model/source.hpp"
#include "model/tolerance.hpp"

namespace bld {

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
  Strings cuda_archs;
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
  // The weakest of its variants'.
  std::string grade() const;
  const Artifact* find(std::string_view level) const;
  Strings levels() const;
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
