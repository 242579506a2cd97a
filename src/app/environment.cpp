#include "app/environment.hpp"

#include <fmt/core.h>

#include "isa/cpu.hpp"
#include "isa/level.hpp"

namespace bld::app {
namespace {

void require_usable(const std::vector<Manifest>& manifests, const std::string& level) {
  Strings installed;
  for (const Manifest& manifest : manifests) {
    for (const Artifact& artifact : manifest.variants) installed.push_back(artifact.level);
  }
  if (!contains(installed, level)) {
    throw Error::failure(fmt::format("{} is not installed for {}", manifests.back().name, level))
        .hint("its levels are " + join(parse_levels(installed), ", "));
  }
  if (!isa::can_run(level)) {
    throw Error::failure(fmt::format("this machine cannot run {}", level)).hint("'bld cpu' shows what it can");
  }
}

}  // namespace

std::string environment_script(Project& project, const std::string& target, env::Shell shell,
                               const std::string& level) {
  // A misspelt level is bad usage, whatever is installed.
  if (!level.empty()) parse_level(level);
  return environment_script(project.store(), project.installed(target), shell, level);
}

std::string environment_script(const store::Store& store, const Manifest& package, env::Shell shell,
                               const std::string& level) {
  env::Selection selection{.root = store.root()};
  if (!level.empty()) selection.level = parse_level(level).name;
  const std::vector<Manifest> manifests = with_dependencies(store, package);
  if (!level.empty()) require_usable(manifests, selection.level);
  for (const Manifest& manifest : manifests) selection.packages.push_back(&manifest);
  for (const Dependency& dependency : manifests.back().dependencies) {
    if (dependency.directory.empty()) selection.system.push_back(dependency);
  }
  return env::script(shell, selection);
}

}  // namespace bld::app
