#pragma once

// The root's record of why each build is there, and the module files that follow from it.

#include <functional>
#include <set>

#include "env/modules.hpp"
#include "store/store.hpp"

namespace bld::store {

// What kind of `bld build` has asked for a build. Of a package's builds, users get the latest of the highest standing.
enum class Standing {
  kFailed,     // the run failed
  kTrial,      // with PKG@VERSION or --source
  kVariation,  // with a preset, or with another option that enters the hashes
  kOrdinary,
};

struct Build {
  std::string directory;
  std::string version;
  Standing standing = Standing::kFailed;
  Strings presets;
  Strings libraries;  // the record fills these in

  bool operator==(const Build&) const = default;
};

// The latest first.
std::vector<Build> recorded_builds(const Store& store);
// Those of the package, the one that users get first. Builds that are on no record come last.
std::vector<Build> builds_of(const Store& store, const std::string& package);

// Records these builds, the latest last, forgets those that are gone, and brings the module files up to date.
// A read-only root stays as it is.
void record_builds(const Store& store, const std::vector<Build>& builds);

// Below the root. It is etc/modulefiles for the system that the first ordinary build was for.
fs::path module_folder(const Store& store, const std::string& arch);

// How the modules of one folder bear on one another.

// The names of the shared libraries that its module puts into LD_LIBRARY_PATH.
Strings library_names(const Manifest& package);

class ModuleGraph {
 public:
  // Both take a prefix, relative to the root.
  std::function<const Manifest&(const std::string&)> manifest_of;
  std::function<std::string(const std::string&)> version_of;  // its module

  void add_libraries(const std::string& package, const Strings& libraries);
  // With its rivals, and with those needs that no other need loads.
  env::Module module_of(const Manifest& package, const std::string& version, const Strings& presets) const;

 private:
  std::map<std::string, std::set<std::string>> owners_;  // by library
  std::map<std::string, std::set<std::string>> rivals_;  // by package
};

// For Lmod, which takes a default only from the package's own folder.
std::string lua_default(const std::string& module);

}  // namespace bld::store
