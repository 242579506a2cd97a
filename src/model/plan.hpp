#pragma once

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "gpu/kind.hpp"
#include "model/recipe.hpp"
#include "model/settings.hpp"

namespace bld {

// A package that the host provides, as probed.
struct SystemPackage {
  std::string version;
  std::string identity;  // all that the probe printed; enters the hash
  fs::path prefix;       // "/usr" if the entry names none
};

// One of bld's own programs, given by its path, as compiled for that machine. Throws if there is none.
fs::path helper_for(const Machine& machine, const fs::path& native);

// The machine that builds, or the image.
struct Host {
  std::string distribution;  // "debian12"
  std::string machine;       // Machine::name
  std::string glibc;
  std::string binutils;
  SystemPackage compiler;  // the `system` entry gcc, or else the host's; no version if there is none

  // The distribution, the machine and the compiler, as cmsBuild would name them.
  std::string default_arch() const;
};

// The label of the input that parts a package's hash from that of a superseded prefix. No build is told of it.
constexpr const char* kSucceeds = "successor of";

// The label of the input that tells the audit of the level that a spec of cmsdist has chosen above the baseline.
constexpr const char* kOwnLevel = "own level";
// That of a kind's architectures. Without the kind's directive, device code is only `checked` against them.
inline std::string archs_label(const gpu::Kind& kind, bool checked = false) {
  return (checked ? "checked " : "") + kind.title + " architectures";
}

// One package for one level.
struct Variant {
  std::string level;
  std::string flags;  // CFLAGS, CXXFLAGS and FFLAGS: `flags`, then -march
  HashInputs inputs;
  std::string key;  // hash_inputs(inputs)
};

// A file of a spec, as it was hashed.
struct SpecFile {
  std::string included_as;  // the name in the directive; empty for the spec itself
  std::string path;         // for messages
  std::string text;
};
using SpecFiles = std::vector<SpecFile>;

struct Package {
  std::string name;
  std::string group;
  std::string version;       // as in the spec
  std::string full_version;  // the prefix's own name: with the hash, unless the spec refuses it
  std::string revision = "1";
  HashInputs inputs;
  std::string hash;                     // hash_inputs(inputs)
  std::optional<SystemPackage> system;  // then it has no variants and no sources
  fs::path spec_folder;                 // the `specs` folder that it came from
  bool sees_specs = false;              // its text names that folder; from any other package it is hidden
  bool vectorized = false;              // if not, its prefix keeps no further level
  std::string default_level;  // what cmsdist's %{default_microarch} stands for; empty if the spec does not name that
  SpecFiles spec;

  Macros source_checksums;  // cmsBuild's macros for a package with a generated source

  // Direct and as written, each once.
  Strings run_requires;
  Strings build_requires;
  // Direct and unwritten: the compiler, and the toolkit of each kind of GPU that it names.
  Strings implicit_requires;
  // Unwritten too: what fetching a source needs.
  Strings implicit_build_requires;
  // INSTALL_ and UPLOAD_DEPENDENCIES: planned and built too, but outside the environment and the hash.
  Strings companions;

  std::vector<Source> sources;
  std::vector<Source> patches;
  std::vector<Source> downloads;  // that its scripts make
  std::vector<Variant> variants;  // the baseline first
  Strings gpu_archs;              // of the kinds whose directives it has
  Strings host_libraries;
  int padding = kDefaultPadding;
  Macros compilers;  // by variable, such as CXX
  std::string cxx_flags;
  Strings notes;  // what the spec said with %{echo:} and %{warn:}
  // It has no spec here, and is taken as an upstream root has it.
  bool adopted = false;

  // Of all four kinds, each once.
  Strings direct_dependencies() const;
  // The variant that a dependent of that level is built against: the same level, or else the baseline.
  const Variant& variant_for(std::string_view level) const;
};

// What the specs and settings ask for. It is closed: whoever has it needs no spec and no probe.
// It knows nothing of what is installed, and does not change once made.
class Plan {
 public:
  std::string arch;
  Strings targets;
  Host host;
  Macros host_macros;  // gccver and its kin, as far as the specs can reach them
  SpecFiles preamble;
  Strings warnings;  // about the settings

  // Its dependencies must have been added before it.
  void add(Package package);
  // Dependencies come first.
  const std::vector<Package>& packages() const { return packages_; }
  const Package* find(const std::string& name) const;
  const Package& at(const std::string& name) const { return packages_[index_.at(name)]; }

  // "<arch>/<group>/<name>/<full version>", below the root.
  fs::path directory(const Package& package) const;
  // Those of all its packages, which a run may use or make.
  Strings directories() const;
  // Those that are installed along with the package, although no manifest names them.
  Strings companion_directories(const Package& package) const;
  // What the package needs at run time, without itself, dependencies first. The order depends on it alone.
  std::vector<const Package*> run_closure(const Package& package) const;
  // What its build sees: the run closure, and each build dependency with its run and build closures.
  std::vector<const Package*> build_closure(const Package& package) const;

  // All that its build needs of the plan, with the package as the last one and the target.
  Plan part_for(const Package& package) const;

 private:
  std::vector<Package> packages_;
  std::map<std::string, size_t> index_;
};

}  // namespace bld
