#include "app/sharing.hpp"

#include "engine/describe.hpp"

namespace bld::app {
namespace {

void add_with_dependencies(const Project& project, const Manifest& manifest, std::vector<Manifest>& packages) {
  for (Manifest& next : project.with_dependencies(manifest)) {
    const auto same = [&](const Manifest& known) { return known.hash == next.hash; };
    if (std::ranges::any_of(packages, same)) continue;
    for (const auto& directory : next.kept()) {
      const std::optional<Manifest> kept = project.store().find(directory);
      if (!kept) {
        throw Error::failure(fmt::format("{} needs {}, which is gone from the root", next.name, directory))
            .hint(fmt::format("run 'bld build {}'", next.name));
      }
      add_with_dependencies(project, *kept, packages);
    }
    packages.push_back(std::move(next));
  }
}

// A hit installs them too, and no manifest names them.
void add_companions(Project& project, const std::string& target, std::vector<Manifest>& packages) {
  const Plan plan = project.planner().plan({target});
  for (size_t i = 0; i < packages.size(); ++i) {
    const Package* package = plan.find(packages[i].name);
    for (const auto& name : package != nullptr ? package->companions : Strings{}) {
      const Package& companion = plan.at(name);
      const auto found = companion.system ? std::nullopt : project.store().find(plan.directory(companion));
      if (found && found->hash == companion.hash) add_with_dependencies(project, *found, packages);
    }
  }
}

}  // namespace

cache::PushResult push_to_cache(Project& project, const Strings& targets, const cache::PushRequest& request) {
  std::vector<Manifest> packages;
  for (const auto& target : targets) {
    add_with_dependencies(project, project.installed(target), packages);
    if (!has_text(target, "/")) add_companions(project, target, packages);
  }
  return cache::push(project.settings(), project.store(), packages, request);
}

exports::Bundle export_bundle(Project& project, const Strings& targets, const fs::path& out, const std::string& url,
                              bool allow_unsandboxed) {
  if (targets.empty() || out.empty()) throw Error::usage("a bundle needs a package and a folder");
  exports::BundleRequest request{.out = out,
                                 .url = url,
                                 .libexec = project.installation().libexec,
                                 .jobs = project.settings().jobs,
                                 .allow_unsandboxed = allow_unsandboxed};
  std::vector<Manifest> packages;
  for (const auto& target : targets) {
    const Manifest manifest = project.installed(target);
    add_unique(request.targets, manifest.name);
    if (request.example.empty()) request.example = engine::example_command(manifest);
    add_with_dependencies(project, manifest, packages);
  }
  return exports::write_bundle(project.store(), packages, request);
}

}  // namespace bld::app
