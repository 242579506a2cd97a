#include <fmt/format.h>
#include "plan/graph.hpp"
#include "store/frozen.hpp"
#include "store/store.hpp"

namespace bld::plan {

// Those with our compilers come first, and of them those of the release in use, its default first.
std::vector<Manifest> Adoption::candidates(const std::string& name, const std::string& version) const {
  std::vector<Manifest> found;
  for (const fs::path& root : settings_.upstreams) {
    const store::Store store(root);
    const fs::path frozen = root / store::kReleaseFolder / store::kCurrentRelease / store::kFrozenList;
    Strings directories = lines(os::read_or_empty(frozen));
    std::erase_if(directories, [&](const std::string& directory) { return store::package_of(directory) != name; });
    for (const store::Build& build : store::builds_of(store, name)) add_unique(directories, build.directory);
    if (needed_.contains(name)) directories = {needed_.at(name).first.directory};
    for (const auto& directory : directories) {
      std::optional<Manifest> next = store.find(directory);
      if (next && next->arch == arch_ && (version.empty() || next->version == version) &&
          store::is_installed_for(*next, store::home_root(store, directory)))
        found.push_back(std::move(*next));
    }
  }
  const std::string compiler = settings_.compilers.contains("CC") ? settings_.compilers.at("CC") : "";
  std::stable_partition(found.begin(), found.end(),
                        [&](const Manifest& next) { return split(next.input("compiler CC"), '\n')[0] == compiler; });
  return found;
}

void Adoption::choose(const Strings& names, const std::function<std::string(const std::string&)>& version_of) {
  std::multimap<size_t, std::vector<Manifest>, std::greater<>> open;
  for (const auto& name : names) {
    if (std::vector<Manifest> found = candidates(name, version_of(name)); !found.empty())
      open.emplace(found[0].dependencies.size(), found);
  }
  const auto agrees = [&](const std::string& name, const std::string& hash) {
    return (!chosen_.contains(name) || chosen_.at(name).hash == hash) &&
           (!needed_.contains(name) || needed_.at(name).first.hash == hash);
  };
  const auto fits = [&](const Manifest& next) {
    return agrees(next.name, next.hash) && std::ranges::all_of(next.dependencies, [&](const Dependency& need) {
             return need.directory.empty() || agrees(need.name, need.hash);
           });
  };
  for (const auto& [size, found] : open) {
    const auto next = std::ranges::find_if(found, fits);
    if (next == found.end()) {
      throw Error::usage("no build of {} in the upstream roots goes with the other packages from there", found[0].name)
          .hint("choose versions under 'packages' in build.yaml, or get its spec");
    }
    chosen_[next->name] = *next;
    for (const Dependency& need : next->dependencies) needed_.try_emplace(need.name, need, next->name);
    for (const auto& kept : next->kept())
      needed_.try_emplace(store::package_of(kept), Dependency{.hash = hash_in(kept), .directory = kept}, next->name);
  }
}

std::optional<Package> Adoption::package(const std::string& name) const {
  if (needed_.contains(name) && needed_.at(name).first.directory.empty()) {
    const Dependency& need = needed_.at(name).first;
    return Package{.name = name,
                   .group = "system",
                   .version = need.version,
                   .system = SystemPackage{need.version, need.hash, need.system_prefix},
                   .adopted = true};
  }
  if (!chosen_.contains(name)) return std::nullopt;
  const Manifest& from = chosen_.at(name);
  Package package{from.name, from.group, from.version, from.full_version, from.revision, from.inputs, from.hash};
  package.vectorized = from.variants.size() > 1;
  package.gpu_archs = from.gpu_archs;
  package.adopted = true;
  for (const Dependency& need : from.dependencies) {
    if (!from.input("dependency " + need.name).empty()) package.run_requires.push_back(need.name);
  }
  for (const auto& kept : from.kept()) package.companions.push_back(store::package_of(kept));
  for (const Artifact& artifact : from.variants)
    package.variants.push_back({artifact.level, artifact.flags, artifact.inputs, artifact.key});
  return package;
}

void Adoption::check(const Package& planned) const {
  const auto needed = needed_.find(planned.name);
  if (needed == needed_.end() || planned.system || planned.adopted || planned.hash == needed->second.first.hash) return;
  throw Error::usage("the upstream {} needs another build of {} than your spec gives", needed->second.second,
                     planned.name)
      .hint(fmt::format("get the spec of {} too, or take {}.spec away", needed->second.second, planned.name));
}

}  // namespace bld::plan
