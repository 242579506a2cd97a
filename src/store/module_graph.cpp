#include "store/module_graph.hpp"

#include <fmt/format.h>

namespace bld::store {

Strings library_names(const Manifest& package) {
  Strings names;
  for (const FileEntry& file : package.variants.front().files) {
    if (file.type != FileEntry::Type::kLibrary && file.type != FileEntry::Type::kLink) continue;
    const fs::path path = file.path;
    if ((path.parent_path() == "lib" || path.parent_path() == "lib64") && has_text(path.filename().native(), ".so"))
      names.push_back(path.filename());
  }
  return names;
}

void ModuleGraph::add_libraries(const std::string& package, const Strings& libraries) {
  for (const auto& library : libraries) {
    if (!owners_[library].insert(package).second) continue;
    for (const auto& other : owners_[library]) {
      if (other == package) continue;
      rivals_[package].insert(other);
      rivals_[other].insert(package);
    }
  }
}

env::Module ModuleGraph::module_of(const Manifest& package, const std::string& version, const Strings& presets) const {
  env::Module module{version, presets};
  std::set<std::string_view> closure{package.name};
  std::set<std::string_view> loaded;
  for (auto next = package.dependencies.rbegin(); next != package.dependencies.rend(); ++next) {
    closure.insert(next->name);
    if (next->directory.empty() || !package.auto_dependencies || loaded.contains(next->name)) continue;
    module.needs.insert(module.needs.begin(), {next->name, version_of(next->directory)});
    const Manifest& need = manifest_of(next->directory);
    for (size_t i = 0; need.auto_dependencies && i < need.dependencies.size(); ++i)
      loaded.insert(need.dependencies[i].name);
  }
  for (const auto& [own, others] : rivals_) {
    for (const auto& other : others) {
      if (closure.contains(own) && !closure.contains(other)) module.rivals[other] = own;
    }
  }
  return module;
}

std::string lua_default(const std::string& module) {
  return fmt::format("-- {}\nmodule_version(\"{}\", \"default\")\n", env::kModuleMark, module);
}

}  // namespace bld::store
