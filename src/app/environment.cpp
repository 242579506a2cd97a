#include "app/environment.hpp"

#include <fmt/format.h>

#include "isa/cpu.hpp"
#include "isa/level.hpp"

namespace bld::app {
namespace {

std::string usable_level(const std::vector<Manifest>& manifests, const std::string& text) {
  Strings installed;
  for (const Manifest& manifest : manifests) append(installed, manifest.levels());
  std::string level = isa::chosen_level(text, installed);
  if (!contains(installed, level)) {
    throw Error::failure(fmt::format("{} is not installed for {}", manifests.back().name, level))
        .hint("its levels are " + join(parse_levels(installed), ", "));
  }
  if (!isa::can_run(level)) {
    throw Error::failure(fmt::format("this machine cannot run {}", level)).hint("'bld cpu' shows what it can");
  }
  return level;
}

}  // namespace

std::vector<Manifest> closure_of(const store::Store& store, const std::vector<Manifest>& packages) {
  std::vector<Manifest> all;
  std::map<std::string, std::pair<std::string, std::string>> known;  // by name: the hash, and a description
  for (const Manifest& package : packages) {
    for (Manifest& next : with_dependencies(store, package)) {
      const std::string text = fmt::format("{} {} ({}){}", next.name, next.version, next.hash.substr(0, 8),
                                           next.name == package.name ? "" : " of " + package.name);
      const auto [entry, is_new] = known.try_emplace(next.name, next.hash, text);
      if (entry->second.first != next.hash) {
        throw Error::usage(fmt::format("one environment cannot hold both {} and {}", entry->second.second, text))
            .hint("build the packages in one command, so that they share it");
      }
      if (is_new) all.push_back(std::move(next));
    }
  }
  return all;
}

std::string environment_script(const store::Store& store, const std::vector<Manifest>& packages, env::Shell shell,
                               const std::string& level) {
  const std::vector<Manifest> manifests = closure_of(store, packages);
  env::Selection selection = env::Selection::of(manifests, store.root());
  if (!level.empty()) selection.level = usable_level(manifests, level);
  return env::script(shell, selection);
}

Strings command_in(const os::Sysroot& system, const store::Store& store, const Strings& argv) {
  if (!system.is_image()) return argv;
  sandbox::require_available();
  std::vector<fs::path> kept{store.root(), fs::current_path()};
  for (const store::Store& upstream : store.upstreams()) kept.push_back(upstream.root());
  return sandbox::enter(sandbox::image_system(system.image()), kept, argv);
}

}  // namespace bld::app
