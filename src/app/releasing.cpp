#include <fmt/format.h>

#include "app/sharing.hpp"
#include "cache/reader.hpp"
#include "relocate/relocate.hpp"
#include "report/console.hpp"
#include "sched/graph.hpp"
#include "store/entry.hpp"
#include "store/verify.hpp"

namespace bld::app {
namespace {

// Why the installed package is not the planned one, or nothing.
std::string lack_of(const store::Store& store, const Package& package, const reuse::Decision& decision) {
  for (size_t i = 0; i < package.variants.size(); ++i) {
    const std::string& level = package.variants[i].level;
    if (decision.variants[i].action != reuse::Action::kReuse) return level + ": " + decision.variants[i].reason;
    if (!contains(decision.installed.value().levels(), level))
      return level + " must be built on a machine of that level";
  }
  return os::is_present(store.prefix(decision.installed.value())) ? "" : "it is not linked from its upstream root yet";
}

void refuse_if(const Strings& problems, const std::string& what, const std::string& hint) {
  constexpr size_t kMostShown = 20;
  if (problems.empty()) return;
  Error error = Error::failure(fmt::format("the stack is {}, so no release is made", what));
  for (size_t i = 0; i < std::min(problems.size(), kMostShown); ++i) error = error.note(problems[i]);
  throw(problems.size() > kMostShown ? error.note(fmt::format("and {} more", problems.size() - kMostShown)) : error)
      .hint(hint);
}

Strings damage_in(const Project& project, const release::Manifests& manifests) {
  Strings found(manifests.size());
  std::vector<sched::Task> tasks;
  for (const auto& entry : manifests) {
    tasks.push_back({[&store = project.store(), &directory = entry.first, &text = found[tasks.size()]] {
      const std::vector<store::Problem> problems = store::verify_own_files(store, directory);
      if (!problems.empty()) text = fmt::format("{}/{} is {}", directory, problems[0].path, problems[0].kind);
      return true;
    }});
  }
  sched::run_tasks(tasks, {project.settings().jobs}, true);
  std::set<fs::path> outside;
  for (const auto& [directory, manifest] : manifests) {
    for (const Artifact& artifact : manifest.variants) outside.insert(fs::path(manifest.root) / artifact.padding);
  }
  for (const fs::path& link : outside) found.push_back(fs::exists(link) ? "" : link.string() + " is missing");
  std::erase(found, "");
  return found;
}

}  // namespace

release::Release create_release(const SiteStack& stack, const std::string& name) {
  const Project& site = stack.site();
  const store::Store& store = site.store();
  release::require_new(store, name);
  std::vector<Plan> plans;
  Strings directories;
  for (const StackPart& part : stack.parts())
    append(directories, plans.emplace_back(part.project->planner().plan(part.targets)).directories());
  store.create();
  const store::Lease lease(store, directories);
  const os::FileLock alone = release::lock(store);

  std::vector<release::Member> members;
  release::Manifests manifests;
  Strings lacking;
  for (size_t i = 0; i < plans.size(); ++i) {
    const StackPart& part = stack.parts()[i];
    reuse::Decisions decisions = part.project->decide(plans[i]);
    for (const Package& package : plans[i].packages()) {
      reuse::Decision& decision = decisions.at(package.name);
      if (package.system || !decision.needed) continue;
      if (const std::string reason = lack_of(store, package, decision); !reason.empty()) {
        lacking.push_back(StackPart{nullptr, {package.name + "@" + package.version}, part.presets}.title() + ": " +
                          reason);
        continue;
      }
      part.project->apply_readers(package.name);
      members.push_back({plans[i].directory(package), part.presets, contains(plans[i].targets, package.name)});
      manifests.emplace(members.back().directory, std::move(decision.installed.value()));
    }
  }
  refuse_if(lacking, "not whole", fmt::format("run '{} build'", site.command()));
  if (members.empty()) throw Error::usage("the stack has only system packages");
  refuse_if(damage_in(site, manifests), "damaged",
            "'bld verify' shows all of it, and 'bld build --rebuild PKG' replaces a package");
  release::Release made = release::compose(name, std::move(members), manifests);
  release::freeze(store, made, manifests);
  return made;
}

void install_release(Project& project, const std::string& name, bool force_relocation) {
  release::check_name(name);
  const cache::Reader reader(project.settings(), {});
  const auto found = reader.find_release(name);
  const store::BundleIndex& index = found.second;
  // The signature does not cover the file's name.
  if (release::parse(index.release, found.first->name()).name != name)
    throw Error::failure(
        fmt::format("what the cache {} gives as {} is signed for another release", found.first->name(), name));
  for (const store::Entry& entry : index.entries) {
    relocate::check_move(entry.manifest, entry.artifact(), project.store().root(), force_relocation);
    if (entry.manifest.image().empty()) store::check_host(entry);
  }
  project.store().create();
  for (const store::Entry& entry : index.entries) project.apply_readers(entry.manifest.name);
  // The count includes what the root may have already, so it can end early.
  report::Console console(index.entries.size());
  const auto get = [&console, &cache = *found.first](const store::Entry& entry, const fs::path& scratch) {
    const report::Console::Step step(console, {entry.manifest.name, entry.artifact().level, "download"});
    const auto transfer = cache.get(cache::archive_path(entry), scratch, entry.size);
    if (!transfer.ok())
      throw Error::failure(fmt::format("cannot download {}: {}", entry.archive_name(), transfer.problem));
    return scratch;
  };
  release::install(project.store(), index, get, project.installation().libexec / "bld-launcher");
}

}  // namespace bld::app
