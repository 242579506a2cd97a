#include "app/sharing.hpp"

#include "app/environment.hpp"
#include "builder/describe.hpp"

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
  for (const Manifest& manifest : project.installed(targets)) add_with_dependencies(project, manifest, packages);
  for (const auto& target : targets) {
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
  for (const Manifest& manifest : project.installed(targets)) {
    add_unique(request.targets, manifest.name);
    if (request.example.empty()) request.example = builder::example_command(manifest);
    add_with_dependencies(project, manifest, packages);
  }
  return exports::write_bundle(project.store(), packages, request);
}

exports::Published export_tree(Project& project, const Strings& targets, exports::TreeRequest request, bool as_image) {
  std::vector<Manifest> packages;
  const std::vector<Manifest> named = project.installed(targets);
  for (const Manifest& manifest : named) {
    request.targets.push_back(manifest.hash);
    add_with_dependencies(project, manifest, packages);
  }
  request.libexec = project.installation().libexec;
  request.system = project.system_of(named[0]);
  if (!as_image) return exports::write_tar(project.store(), packages, request);
  const std::vector<Manifest> loaded = closure_of(project.store(), named);
  return exports::write_oci(project.store(), packages, loaded, request);
}

}  // namespace bld::app
