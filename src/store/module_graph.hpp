#pragma once

#include <functional>
#include <set>

#include "env/modules.hpp"

// How the modules of one folder bear on one another.
namespace bld::store {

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
