#include "engine/round.hpp"

#include <fmt/format.h>

#include <atomic>

#include "builder/lineage.hpp"
#include "builder/machine.hpp"
#include "builder/phases.hpp"
#include "engine/assemble.hpp"
#include "plan/driver_macros.hpp"
#include "relocate/relocate.hpp"
#include "sched/graph.hpp"
#include "store/frozen.hpp"
#include "store/store.hpp"
#include "store/verify.hpp"

namespace bld::engine {
namespace {

using reuse::Action;
using reuse::Decision;

constexpr size_t kBuildLane = 0;
constexpr size_t kFetchLane = 1;
constexpr size_t kWaitLane = 2;
constexpr double kUsualSeconds = 30;  // for a variant that was never built here
constexpr int kParallelDownloads = 4;

void announce(EventStream& events, const Package& package, const Decision& decision) {
  if (package.system)
    events.emit(event::Decided{package.name, package.version, package.hash, "", "system", "the host has it"});
  for (size_t i = 0; i < package.variants.size(); ++i) {
    const std::string& level = package.variants[i].level;
    const reuse::VariantDecision& variant = decision.variants[i];
    events.emit(event::Decided{package.name, package.version, package.hash, level, action_name(variant.action),
                               variant.reason, decision.not_restamped});
    if (variant.action == Action::kReuse)
      events.emit(builder::ready_event(package.name, *decision.installed->find(level)));
  }
}

void conclude(Run& run, const Package& package, const Manifest& manifest) {
  if (store::is_from_upstream(run.store, manifest)) store::link_upstream(run.store, manifest);
  std::string target = package.name;
  for (const auto& written : run.request.targets) {
    if (split(written, '@').front() != package.name) continue;
    target = written;
    if (run.request.keep_targets) run.store.mark_requested(manifest, run.plan.companion_directories(package));
  }
  run.witness.learn(manifest);
  run.events.emit(
      event::Installed{package.name, run.store.prefix(manifest), target, builder::example_command(manifest)});
  const std::lock_guard lock(run.mutex);
  run.finished.insert(package.name);
}

// An edited toolfile template needs no build, only a new install.
bool has_work(Run& run, const Package& package, const Decision& decision) {
  if (decision.action != Action::kReuse) return decision.action != Action::kSystem;
  const Manifest& installed = decision.installed.value();
  if (store::is_from_upstream(run.store, installed)) return false;
  const env::ToolfileTemplates& templates = run.snapshot.toolfiles_of(package);
  return reuse::has_retired_levels(installed, package) ||
         (installed.toolfiles != templates.texts && installed.toolfiles != templates.fillable(installed));
}

class Round {
 public:
  Round(Run& run, const reuse::Decisions& forecast)
      : run_(run),
        plan_(run.plan),
        forecast_(forecast),
        machine_(run.store, run.platform, run.events, run.settings.jobs) {}

  bool run() {
    choose_packages();
    if (steps_.empty()) return false;
    run_.store.create();
    run_.lease.renew();
    builder::trim_compile_cache(run_.settings);
    // One package more than there are jobs, so that the next is ready when a slot falls free.
    sched::run_tasks(make_tasks(), {run_.settings.jobs + 1, kParallelDownloads, static_cast<int>(steps_.size()) + 1},
                     run_.request.keep_going);
    return std::ranges::any_of(steps_, [](const auto& entry) { return entry.second.is_put_off.load(); });
  }

 private:
  // A package on its way through the tasks.
  struct Step {
    std::optional<builder::Sources> sources;
    std::function<bool()> await;
    std::atomic<bool> is_under_way = false;  // in the executor's hands, and not installed yet
    std::atomic<bool> is_put_off = false;
  };

  bool any_in_closure(const Package& package, std::atomic<bool> Step::*flag) const {
    return std::ranges::any_of(plan_.build_closure(package), [&](const Package* other) {
      return steps_.contains(other->name) && (steps_.at(other->name).*flag).load();
    });
  }

  // Those that have work, and those whose dependencies may come out differently. All others are done at once.
  void choose_packages() {
    std::set<std::string> changing;
    std::set<std::string> failed = run_.failed;
    Strings replaced;
    bool builds = false;
    for (const Package& package : plan_.packages()) {
      const Decision& decision = forecast_.at(package.name);
      const auto leans_on =
          [names = changing.empty() && failed.empty() ? Strings() : package.direct_dependencies()](const auto& set) {
            return std::ranges::any_of(names, [&](const auto& name) { return set.contains(name); });
          };
      if (leans_on(failed)) failed.insert(package.name);
      if (leans_on(changing)) changing.insert(package.name);
      if (!decision.needed || failed.contains(package.name) || run_.finished.contains(package.name)) continue;
      const bool works = has_work(run_, package, decision);
      if (decision.action != Action::kReuse || (!works && !changing.contains(package.name)))
        announce(run_.events, package, decision);
      if (package.system) continue;
      if (!works && !changing.contains(package.name)) {
        conclude(run_, package, decision.installed.value());
        continue;
      }
      steps_[package.name];
      if (decision.action != Action::kReuse) changing.insert(package.name);
      if (!works) continue;
      relocate::check_root_for_builds(run_.store.root(), package.padding);
      store::require_own_place(run_.store, plan_.directory(package));
      replaced.push_back(plan_.directory(package));
      builds = builds || decision.action == Action::kBuild;
    }
    store::require_unfrozen(run_.store, replaced);
    if (!builds) return;
    plan::require_buildable(plan_);
    executor_ = run_.request.executor(run_.settings, machine_);
  }

  bool may_restamp(const Package& package) const {
    return !run_.request.no_cutoff && !run_.resolver.is_rebuilt(package) && run_.settings.sandbox;
  }

  // Each step has three: it is fetched, launched and awaited.
  std::vector<sched::Task> make_tasks() {
    std::vector<sched::Task> tasks;
    const auto add = [&](sched::Task task) {
      tasks.push_back(std::move(task));
      return tasks.size() - 1;
    };
    // The tasks after which a package and all that it needs are launched, and installed.
    std::map<std::string, std::pair<size_t, size_t>> stages;
    for (const Package& package : plan_.packages()) {
      const bool has_step = steps_.contains(package.name);
      // An executor keeps its jobs in order, so they need not wait. What may be taken from elsewhere does.
      const bool only_jobs = !has_step || (forecast_.at(package.name).builds_all() &&
                                           (!may_restamp(package) || !run_.resolver.has_earlier_builds(package)));
      sched::Task first{[] { return true; }, {}, kBuildLane, 0};
      sched::Task last{first.run, {}, kWaitLane, 0};
      for (const auto& name : package.direct_dependencies()) {
        if (!stages.contains(name)) continue;
        first.after.push_back(only_jobs ? stages.at(name).first : stages.at(name).second);
        last.after.push_back(stages.at(name).second);
      }
      if (has_step) {
        const auto task = [this, &package](bool (Round::*work)(const Package&, Step&)) {
          return [this, &package, work] {
            if ((this->*work)(package, steps_.at(package.name))) return true;
            const std::lock_guard lock(run_.mutex);
            return run_.failed.insert(package.name), false;
          };
        };
        first.after.push_back(add({task(&Round::fetch), {}, kFetchLane}));
        first.run = task(&Round::launch);
        const double seconds = builder::read_history(run_.settings, package.name).seconds;
        first.cost = (seconds > 0 ? seconds : kUsualSeconds) * static_cast<double>(package.variants.size());
        last.run = task(&Round::await);
      }
      if (first.after.empty()) continue;
      const size_t launched = add(std::move(first));
      last.after.push_back(launched);
      stages[package.name] = {launched, add(std::move(last))};
    }
    return tasks;
  }

  bool fetch(const Package& package, Step& step) {
    const Decision& decision = forecast_.at(package.name);
    if (decision.action != Action::kBuild) return true;
    const std::string& offer = decision.variants[0].offer;
    const Manifest* joined = decision.has(Action::kReuse) ? &*decision.installed
                             : offer.empty()              ? nullptr
                                                          : &run_.offers.entry(offer).manifest;
    const auto gather = [&] { step.sources = builder::gather_sources(package, run_.snapshot, fetcher_, joined); };
    return builder::Phases(run_.events, package.name).run("fetch", gather).ok();
  }

  builder::Job job_for(const Package& package, const Step& step, const Decision& decision) {
    builder::Job job{.settings = run_.settings,
                     .plan = plan_.part_for(package),
                     .sources = step.sources.value(),
                     .specs = package.sees_specs ? run_.snapshot.specs_of(package) : "",
                     .toolfiles = run_.snapshot.toolfiles_of(package),
                     .joins = decision.installed.has_value(),
                     .not_restamped = decision.not_restamped};
    for (size_t i = 0; i < decision.variants.size(); ++i) {
      if (decision.variants[i].action == Action::kBuild) job.levels.push_back(package.variants[i].level);
    }
    job.replaces = builder::installed_mark(job);
    return job;
  }

  // A mistake in the spec gives nothing here, and the build then reports it in full.
  std::vector<builder::Expectation> expect(const Package& package, const Step& step) {
    std::vector<builder::Expectation> expected;
    try {
      expected = builder::expect(job_for(package, step, {}), machine_);
    } catch (const Error&) {
    } catch (const std::system_error&) {
    }
    // It stays if it holds a failed build.
    ::rmdir(run_.store.work_folder(package.name).c_str());
    return expected;
  }

  // All that happens under the package's lock. `installed` is set if nothing is left to wait for.
  bool bring_in(const Package& package, Step& step, std::optional<Manifest>& installed) {
    builder::Phases phases(run_.events, package.name);
    const os::FileLock lock(run_.store.lock_file(package.name), phases.on_wait());
    store::recover(run_.store, plan_.directory(package));
    const bool is_early = any_in_closure(package, &Step::is_under_way);
    reuse::Resolver::Expect expectation;
    if (step.sources && may_restamp(package) && !is_early) expectation = [&] { return expect(package, step); };
    const store::Incoming scratch(run_.store);
    Decision decision;
    std::optional<std::vector<builder::Arrival>> taken;
    while (!taken) {
      decision = run_.resolver.resolve(package, expectation);
      taken = take(run_, package, decision, scratch / "taken");
    }
    if (has_work(run_, package, decision)) store::require_unfrozen(run_.store, {plan_.directory(package)});
    if (decision.action == Action::kBuild && !step.sources) return step.is_put_off = true;
    const Decision& foreseen = forecast_.at(package.name);
    if (foreseen.action == Action::kReuse || !decision.not_restamped.empty() ||
        !std::ranges::equal(decision.variants, foreseen.variants, {}, &reuse::VariantDecision::action,
                            &reuse::VariantDecision::action))
      announce(run_.events, package, decision);

    if (decision.action != Action::kBuild) {
      const Assembly assembly{run_.store,
                              package,
                              run_.snapshot.toolfiles_of(package),
                              run_.settings.libexec,
                              run_.events,
                              run_.platform.sysroot()};
      installed = has_work(run_, package, decision) ? assemble(assembly, decision.installed, std::move(*taken))
                                                    : decision.installed;
      return installed.has_value();
    }
    for (const auto& note : package.notes) phases.note(note);
    const builder::Job job = job_for(package, step, decision);
    if (const std::lock_guard guard(run_.mutex); run_.request.check_reproducible) run_.jobs.emplace(package.name, job);
    const auto may_keep = [&](const Manifest& built) {
      return !is_early && !run_.resolver.is_rebuilt(package) && run_.witness.objection(built, package).empty();
    };
    Executor::Launch launched = executor_->launch(job, std::move(*taken), may_keep);
    step.await = std::move(launched.await);
    step.is_under_way = static_cast<bool>(step.await);
    if (launched.ok && !step.await) installed = run_.store.find(plan_.directory(package)).value();
    return launched.ok;
  }

  bool launch(const Package& package, Step& step) {
    if (any_in_closure(package, &Step::is_put_off)) return step.is_put_off = true;
    std::optional<Manifest> installed;
    if (!bring_in(package, step, installed)) return false;
    if (installed) conclude(run_, package, *installed);
    return true;
  }

  // What another machine has built counts only if it read what this one has.
  bool await(const Package& package, Step& step) {
    if (!step.await) return true;
    if (!step.await()) return false;
    const Decision decision = run_.resolver.find_installed(package);
    const auto missing = std::ranges::find(decision.variants, Action::kBuild, &reuse::VariantDecision::action);
    if (missing != decision.variants.end()) {
      run_.events.emit(event::Failed{package.name, "", "store",
                                     fmt::format("its jobs have ended, but {}\nhint: run bld again, with nodes that "
                                                 "have the system of the submitting host\n",
                                                 missing->reason)});
      return false;
    }
    conclude(run_, package, decision.installed.value());
    step.is_under_way = false;
    return true;
  }

  Run& run_;
  const Plan& plan_;
  const reuse::Decisions& forecast_;
  builder::Machine machine_;
  fetch::Fetcher fetcher_{run_.settings,
                          [this](const std::string& text) { run_.events.emit(event::Note{.text = text}); }};
  std::map<std::string, Step> steps_;  // each task changes only its own package's
  std::unique_ptr<Executor> executor_;
};

}  // namespace

bool run_round(Run& run, const reuse::Decisions& forecast) { return Round(run, forecast).run(); }

}  // namespace bld::engine
