#include "engine/second_build.hpp"

#include <fmt/core.h>

#include "engine/package_build.hpp"
#include "os/interrupt.hpp"
#include "os/lock.hpp"
#include "store/first_lines.hpp"
#include "store/verify.hpp"

namespace bld::engine {
namespace {

constexpr size_t kDifferencesShown = 40;

void require_same_files(const Artifact& first, const fs::path& first_tree, const store::StagedArtifact& second) {
  Strings differences;
  const auto add = [&](const std::vector<store::Problem>& problems, const std::string& folder) {
    for (const auto& [path, kind, detail] : problems) {
      const char* only = kind == "missing" ? "only in the first build" : "only in the second build";
      differences.push_back(fmt::format("{}{}: {}", folder, path, kind == "changed" ? detail : only));
    }
  };
  add(store::compare_files(first.files, second.artifact.files), "");
  add(store::compare_files(first.root_files, second.artifact.root_files), "<root>/");
  if (differences.empty()) return;

  const size_t count = differences.size();
  if (count > kDifferencesShown) {
    const fs::path list = second.folder / "differences.txt";
    os::write_file(list, join(differences, "\n") + "\n");
    differences.resize(kDifferencesShown);
    differences.push_back(fmt::format("and more: {} lists all", list.string()));
  }
  throw Error::failure(
      fmt::format("two builds differ in {} file{}\n{}", count, count == 1 ? "" : "s", join(differences, "\n")))
      .hint(fmt::format("compare {} with {}", first_tree.string(), second.tree().string()));
}

bool build_again(const Context& context, const Package& package, const Decisions& decisions) {
  const Manifest& first = decisions.at(package.name).installed.value();
  const fs::path work_folder = context.store.work_folder(package.name);
  Phases phases(context.events, package.name);
  phases.note("building a second time, to compare");
  const os::FileLock lock(context.store.lock_file(package.name), phases.on_wait());
  const Dependencies visible = installed_of(context.plan, context.plan.build_closure(package), decisions);
  const Dependencies linked = installed_of(context.plan, context.plan.run_closure(package), decisions);
  std::optional<Sources> sources;
  std::list<VariantBuild> builds;
  const bool set_up = phases.run("setup", [&] {
    if (package.hash != first.hash) throw Error::failure("its inputs have changed since the first build");
    Workspace::discard_all(work_folder);
    fetch::Fetcher fetcher(context.settings, [&](const std::string& text) { phases.note(text); });
    sources.emplace(package, context.snapshot, fetcher, &first);
    for (const Variant& variant : package.variants)
      builds.emplace_back(context, package, variant, visible, linked, *sources);
  });
  if (!set_up || !prepare_all(context, builds) || !build_all(context, builds)) return false;

  bool same = true;
  auto build = builds.begin();
  for (const Variant& variant : package.variants) {
    Phases comparison(context.events, package.name, variant.level);
    same &= comparison.run("reproduce", [&] {
      store::StagedArtifact second = (build++)->take_artifact();
      store::shorten_first_lines(second, first, context.store.root());
      require_same_files(first.artifact_for(variant.level), first.tree(context.store.prefix(first), variant.level),
                         second);
      comparison.note(fmt::format("reproducible: both builds gave the same {} entries", second.artifact.files.size()));
    });
  }
  if (same) Workspace::discard_all(work_folder);
  return same;
}

}  // namespace

bool builds_the_same_again(const Context& first, const Strings& targets, const Decisions& decisions) {
  Settings settings = first.settings;
  settings.compile_cache = false;
  // The scripts see this number. The jobserver stays the same, and keeps the user's limit.
  ++settings.jobs;
  plan::Planner planner(settings);
  const Plan plan = planner.plan(targets);
  const Context second{settings,      plan,         planner,    first.store,     first.snapshot,
                       first.witness, first.events, first.jobs, first.keep_going};
  // A time in seconds must not come out equal by luck.
  os::pause_for(1);
  bool same = true;
  for (const auto& name : plan.targets) {
    if (!plan.at(name).system) same = build_again(second, plan.at(name), decisions) && same;
  }
  return same;
}

}  // namespace bld::engine
