#include "engine/run.hpp"

#include <fmt/format.h>

#include "builder/mixing.hpp"
#include "engine/round.hpp"
#include "relocate/relocate.hpp"
#include "sched/graph.hpp"

namespace bld::engine {
namespace {

using reuse::Action;

// Also of the packages that only a failed download will call for, since no later edit may reach a build.
void take_snapshot(Run& run, const reuse::Decisions& forecast) {
  const auto is_missing = [](const reuse::Decision& decision) {
    return decision.action == Action::kBuild || decision.action == Action::kDownload;
  };
  if (std::ranges::none_of(forecast,
                           [&](const auto& entry) { return entry.second.needed && is_missing(entry.second); }))
    return;
  for (const Package& package : run.plan.packages()) {
    if (!is_missing(forecast.at(package.name))) continue;
    relocate::check_root_for_builds(run.store.root(), package.padding);
    run.snapshot.take(package);
  }
}

// Returns whether all have come.
bool download(Run& run, const reuse::Decisions& forecast) {
  constexpr int kParallelArchives = 8;
  std::vector<sched::Task> tasks;
  size_t ended = 0;
  std::uint64_t left = 0;
  // A note at each tenth keeps a log short, whatever the size of the stack.
  const auto count = [&](std::uint64_t size) {
    const std::lock_guard lock(run.mutex);
    left -= size;
    if (++ended == tasks.size() || 10 * ended / tasks.size() == 10 * (ended - 1) / tasks.size()) return;
    run.events.emit(event::Note{
        .text = fmt::format("[{}/{}] archives from the caches; {} left", ended, tasks.size(), format_bytes(left))});
  };
  for (const auto& [name, decision] : forecast) {
    for (const reuse::VariantDecision& variant : decision.variants) {
      if (!decision.needed || variant.offer.empty()) continue;
      const std::uint64_t size = run.offers.entry(variant.offer).size;
      left += size;
      const auto fetch = [&, &key = variant.offer, size] {
        const bool has_come = run.offers.fetch(key).has_value();
        count(size);
        return has_come;
      };
      tasks.push_back({.run = fetch, .cost = static_cast<double>(size)});
    }
  }
  return sched::run_tasks(tasks, {kParallelArchives}, true);
}

// A bad archive becomes a build, which may need further packages. So only after the downloads is the work known.
reuse::Decisions foresee(Run& run) {
  for (;;) {
    reuse::Decisions forecast = run.resolver.forecast(run.finished);
    take_snapshot(run, forecast);
    if (download(run, forecast)) return forecast;
  }
}

// A download from a release that kept no evidence for mixing can be judged only once its files are here. Takes
// such a package back, with its dependents, and returns whether there was one.
bool take_back_wrong_mixing(Run& run, const reuse::Decisions& forecast) {
  std::set<std::string> wrong;
  for (const Package& package : run.plan.packages()) {
    const auto is_wrong = [&](const std::string& name) { return wrong.contains(name); };
    const bool is_new = forecast.at(package.name).has(Action::kDownload) && run.finished.contains(package.name);
    const std::optional<Manifest> installed = is_new ? run.store.find(run.plan.directory(package)) : std::nullopt;
    if ((installed && !builder::wrong_mixing(run.store, run.platform, *installed).empty()) ||
        (!wrong.empty() && std::ranges::any_of(package.direct_dependencies(), is_wrong)))
      wrong.insert(package.name);
  }
  for (const auto& name : wrong) run.finished.erase(name);
  return !wrong.empty();
}

}  // namespace

bool run_plan(const Settings& settings, const Plan& plan, platform::Platform& platform, const store::Store& store,
              const Request& request, EventStream& events) {
  Run run{settings, plan, platform, store, request, events};
  for (bool goes_on = true; goes_on && (run.failed.empty() || request.keep_going);) {
    const reuse::Decisions forecast = foresee(run);
    goes_on = run_round(run, forecast);
    goes_on = take_back_wrong_mixing(run, forecast) || goes_on;
  }
  for (const auto& name : request.keep_targets ? plan.targets : Strings())
    store.keep_for(plan.arch, name, run.finished.contains(name) ? Strings() : plan.directories());
  return run.failed.empty() && (!request.check_reproducible || check_reproducible(run));
}

}  // namespace bld::engine
