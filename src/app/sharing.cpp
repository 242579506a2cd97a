#include "app/sharing.hpp"

#include "app/environment.hpp"
#include "builder/lineage.hpp"
#include "store/readers.hpp"

namespace bld::app {
namespace {

void add_with_dependencies(const Project& project, const Manifest& manifest, std::vector<Manifest>& packages) {
  const auto is_known = [&](const std::string& hash) {
    return std::ranges::count(packages, hash, &Manifest::hash) > 0;
  };
  Manifest rest = manifest;
  std::erase_if(rest.dependencies, [&](const Dependency& dependency) { return is_known(dependency.hash); });
  std::vector<Manifest> closure = with_dependencies(project.store(), std::move(rest));
  closure.back() = manifest;
  for (Manifest& next : closure) {
    if (is_known(next.hash)) continue;
    for (const auto& directory : next.kept())
      add_with_dependencies(project, find_needed(project.store(), next, directory), packages);
    packages.push_back(std::move(next));
  }
}

// A hit installs them too, and no manifest names them.
void add_companions(Project& project, const std::string& target, std::vector<Manifest>& packages) {
  const Plan plan = project.planner().plan({target});
  for (size_t i = 0; i < packages.size(); ++i) {
    const Package* package = plan.find(packages[i].name);
    for (const auto& name : package != nullptr ? package->companions : Strings{}) {
      if (const auto found = project.find(plan, plan.at(name))) add_with_dependencies(project, *found, packages);
    }
  }
}

struct Gathered {
  std::vector<Manifest> named;
  std::vector<Manifest> packages;  // dependencies first
  std::optional<release::Release> release;

  std::string record() const { return release ? release::serialize(*release) : ""; }
};

bool is_withheld(const Project& project, const Goods& goods, const std::string& name) {
  const auto& choices = project.settings().choices;
  return !goods.allow_closed && (store::has_readers(project.store(), name) ||
                                 (choices.contains(name) && !choices.at(name).readers.value_or("").empty()));
}

void say_left_out(const std::string& name, const std::string& closed) {
  fmt::print(stderr, "note: {} is left out, since {} has 'readers'; --allow-closed includes it\n", name,
             name == closed ? "it" : closed);
}

// A release goes without its closed packages and their dependents.
void gather_release(const Project& project, const Goods& goods, Gathered& gathered) {
  release::Release& release = gathered.release.emplace(release::read(project.store(), goods.release));
  for (const release::Member& member : release.members) {
    const std::optional<Manifest> manifest = project.store().find(member.directory);
    if (!manifest) throw Error::failure(fmt::format("the release {} has lost {}", release.name, member.directory));
    add_with_dependencies(project, *manifest, gathered.packages);
  }
  Macros causes;  // by prefix
  std::erase_if(gathered.packages, [&](const Manifest& manifest) {
    Strings needs = manifest.kept();
    for (const Dependency& dependency : manifest.dependencies) needs.push_back(dependency.directory);
    const auto need =
        std::ranges::find_if(needs, [&](const std::string& directory) { return causes.contains(directory); });
    if (need == needs.end() && !is_withheld(project, goods, manifest.name)) return false;
    say_left_out(manifest.name, causes[manifest.directory()] = need == needs.end() ? manifest.name : causes[*need]);
    return true;
  });
  std::erase_if(release.members, [&](const release::Member& member) { return causes.contains(member.directory); });
  if (gathered.packages.empty()) throw Error::failure("nothing of the release is left");
}

// A cache is of use without some dependencies, and an export is not.
Gathered gather(Project& project, const Goods& goods, bool for_cache) {
  if (goods.targets.empty() == goods.release.empty()) throw Error::usage("name either packages or a --release");
  Gathered gathered;
  if (!goods.release.empty()) return gather_release(project, goods, gathered), gathered;
  if (goods.all) {
    const Plan plan = project.planner().plan(goods.targets);
    for (const Package& package : plan.packages()) {
      if (const auto found = project.find(plan, package)) add_with_dependencies(project, *found, gathered.packages);
    }
    return gathered;
  }
  gathered.named = project.installed(goods.targets);
  for (const Manifest& manifest : gathered.named) add_with_dependencies(project, manifest, gathered.packages);
  for (const auto& target : goods.targets) {
    if (for_cache && !has_text(target, "/")) add_companions(project, target, gathered.packages);
  }
  for (const Manifest& manifest : for_cache ? gathered.named : gathered.packages) {
    if (is_withheld(project, goods, manifest.name))
      throw Error::failure(manifest.name + " has 'readers', so it stays in this root")
          .hint("pass --allow-closed if all who get it may have it");
  }
  return gathered;
}

}  // namespace

cache::PushResult push_to_cache(Project& project, const Goods& goods, cache::PushRequest request) {
  const Gathered gathered = gather(project, goods, true);
  request.release = gathered.record();
  if (gathered.release) request.release_name = gathered.release->name;
  for (const Manifest& manifest : gathered.packages) {
    if (!is_withheld(project, goods, manifest.name)) continue;
    say_left_out(manifest.name, manifest.name);
    request.left_out.push_back(manifest.name);
  }
  return cache::push(project.settings(), project.store(), gathered.packages, request);
}

exports::Bundle export_bundle(Project& project, const Goods& goods, const fs::path& out, const std::string& url,
                              bool allow_unsandboxed) {
  if (out.empty()) throw Error::usage("a bundle needs a package and a folder");
  const Gathered gathered = gather(project, goods, false);
  exports::BundleRequest request{.out = out,
                                 .url = url,
                                 .libexec = project.installation().libexec,
                                 .jobs = project.settings().jobs,
                                 .allow_unsandboxed = allow_unsandboxed,
                                 .release = gathered.record(),
                                 .over = goods.over};
  for (const Manifest& manifest : gathered.named) {
    add_unique(request.targets, manifest.name);
    if (request.example.empty()) request.example = builder::example_command(manifest);
  }
  return exports::write_bundle(project.store(), gathered.packages, request);
}

exports::Published export_tree(Project& project, const Goods& goods, exports::TreeRequest request, bool as_image) {
  const Gathered gathered = gather(project, goods, false);
  for (const Manifest& manifest : gathered.named) request.targets.push_back(manifest.hash);
  request.libexec = project.installation().libexec;
  request.system = project.system_of(gathered.named.empty() ? gathered.packages.back() : gathered.named[0]);
  request.release = gathered.record();
  request.over = goods.over;
  if (!as_image) return exports::write_tar(project.store(), gathered.packages, request);
  return exports::write_oci(project.store(), gathered.packages, closure_of(project.store(), gathered.named), request);
}

}  // namespace bld::app
