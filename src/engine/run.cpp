#include "engine/run.hpp"

#include <fmt/format.h>

#include "engine/compile_cache.hpp"
#include "engine/cutoff.hpp"
#include "engine/describe.hpp"
#include "engine/downloads.hpp"
#include "engine/history.hpp"
#include "engine/mixing.hpp"
#include "engine/phases.hpp"
#include "engine/retention.hpp"
#include "engine/second_build.hpp"
#include "env/toolfiles.hpp"
#include "os/lock.hpp"
#include "plan/driver_macros.hpp"
#include "sched/graph.hpp"
#include "store/current.hpp"
#include "store/install.hpp"
#include "store/lease.hpp"
#include "store/padding.hpp"
#include "store/rescue.hpp"
#include "store/upstream.hpp"

namespace bld::engine {
namespace {

constexpr size_t kBuildLane = 0;
constexpr size_t kFetchLane = 1;
constexpr double kUsualSeconds = 30;  // for a variant that was never built here
constexpr size_t kWaitLane = 2;
constexpr int kParallelDownloads = 4;

class PlanRun {
 public:
  PlanRun(const Settings& settings, const Plan& plan, Machine& machine, const Request& request)
      : settings_(settings),
        plan_(plan),
        machine_(machine),
        store_(machine.store),
        events_(machine.events),
        request_(request),
        lease_(store_, planned_directories(plan)),
        snapshot_(settings, store_),
        witness_(settings, plan, machine.platform),
        fetcher_(settings, [this](const std::string& text) { events_.emit(event::Note{.text = text}); }),
        decisions_(decide_all(plan, store_, witness_, request.rebuild)),
        downloads_(settings, plan, store_, witness_, events_, {request.rebuild, request.force_relocation}) {}

  bool run() {
    take_snapshot();
    downloads_.fetch(decisions_);
    std::vector<const Package*> to_do;
    for (const Package& package : plan_.packages()) {
      const Decision& decision = decisions_.at(package.name);
      if (!decision.needed) continue;
      announce(package, decision);
      if (has_work(package, decision)) {
        to_do.push_back(&package);
      } else if (decision.installed) {
        if (is_upstream(decision)) store::link_upstream(store_, *decision.installed);
        conclude(package, *decision.installed);
      }
    }
    if (to_do.empty()) return true;
    check_prerequisites(to_do);

    store_.create();
    lease_.renew();
    // One package more than there are jobs, so that the next is ready when a slot falls free.
    const std::vector<int> lanes{settings_.jobs + 1, kParallelDownloads, static_cast<int>(to_do.size()) + 1};
    trim_compile_cache(settings_);
    return sched::run_tasks(make_tasks(to_do), lanes, request_.keep_going);
  }

  // Only its files tell that of a download from an earlier release.
  bool has_installed_wrong_mixing() const {
    return std::ranges::any_of(decisions_, [&](const auto& entry) {
      const std::optional<Manifest>& installed = entry.second.installed;
      return entry.second.needed && installed && !wrong_mixing(store_, machine_.platform, *installed).empty();
    });
  }

  bool check_reproducible() {
    bool same = true;
    for (const auto& name : plan_.targets) {
      if (plan_.at(name).system) continue;
      const Decision& decision = decisions_.at(name);
      same = builds_the_same_again(job_for(plan_.at(name), decision), machine_, decision.installed.value(),
                                   request_.keep_going) &&
             same;
    }
    return same;
  }

 private:
  // A package on its way through the tasks.
  struct Progress {
    std::optional<Sources> sources;
    std::function<bool()> await;
    bool waits = false;  // for its dependencies to be installed, and not only launched
  };

  bool is_upstream(const Decision& decision) const {
    return decision.installed && store::is_from_upstream(store_, *decision.installed);
  }

  // Also of the packages that only a failed download will call for.
  void take_snapshot() {
    const auto is_missing = [](const auto& entry) { return entry.second.needed && entry.second.has(Action::kBuild); };
    if (std::ranges::none_of(decisions_, is_missing)) return;
    for (const Package& package : plan_.packages()) {
      if (!decisions_.at(package.name).has(Action::kBuild)) continue;
      store::check_root_for_builds(store_.root(), package.padding);
      snapshot_.take(package);
    }
  }

  // An edited toolfile template needs no build, only a new install.
  bool has_work(const Package& package, const Decision& decision) {
    if (decision.action == Action::kBuild || decision.action == Action::kDownload) return true;
    if (!decision.installed || is_upstream(decision)) return false;
    const Manifest& installed = *decision.installed;
    const env::ToolfileTemplates& templates = snapshot_.toolfiles_of(package);
    return has_retired_levels(installed, package) ||
           (installed.toolfiles != templates.texts && installed.toolfiles != templates.fillable(installed));
  }

  void check_prerequisites(const std::vector<const Package*>& to_do) {
    for (const Package* package : to_do) {
      store::check_root_for_builds(store_.root(), package->padding);
      store::require_own_place(store_, plan_.directory(*package));
    }
    const auto builds = [&](const Package* package) { return decisions_.at(package->name).has(Action::kBuild); };
    if (std::ranges::none_of(to_do, builds)) return;
    plan::require_native(plan_.arch);
    executor_ = request_.executor(settings_, machine_);
  }

  // Each package with work has three: it is fetched, launched and awaited.
  std::vector<sched::Task> make_tasks(const std::vector<const Package*>& to_do) {
    std::vector<sched::Task> tasks;
    const auto add = [&](sched::Task task) {
      tasks.push_back(std::move(task));
      return tasks.size() - 1;
    };
    // The tasks after which a package and all that it needs are launched, and installed.
    std::map<std::string, std::pair<size_t, size_t>> stages;
    for (const Package& package : plan_.packages()) {
      const bool works = contains(to_do, &package);
      // An executor keeps its jobs in order, so they need not wait. What this process installs itself does.
      const auto is_built = [](const VariantDecision& variant) { return variant.action == Action::kBuild; };
      const bool only_jobs = !works || (std::ranges::all_of(decisions_.at(package.name).variants, is_built) &&
                                        (!may_restamp(package) || earlier_builds(store_, plan_, package).empty()));
      sched::Task first{[] { return true; }, {}, kBuildLane, 0};
      sched::Task last{first.run, {}, kWaitLane, 0};
      for (const auto& name : package.direct_dependencies()) {
        if (!stages.contains(name)) continue;
        first.after.push_back(only_jobs ? stages.at(name).first : stages.at(name).second);
        last.after.push_back(stages.at(name).second);
      }
      if (works) {
        Progress& progress = progress_[package.name];
        progress.waits = !only_jobs;
        first.after.push_back(add({[this, &package, &progress] { return fetch(package, progress); }, {}, kFetchLane}));
        first.run = [this, &package, &progress] { return launch(package, progress); };
        const double seconds = read_history(settings_, package.name).seconds;
        first.cost = (seconds > 0 ? seconds : kUsualSeconds) * static_cast<double>(package.variants.size());
        last.run = [this, &package, &progress] { return await(package, progress); };
      }
      if (first.after.empty()) continue;
      const size_t launched = add(std::move(first));
      last.after.push_back(launched);
      stages[package.name] = {launched, add(std::move(last))};
    }
    return tasks;
  }

  bool fetch(const Package& package, Progress& progress) {
    const Decision& decision = decisions_.at(package.name);
    if (decision.action != Action::kBuild) return true;
    const Manifest* joined =
        decision.has(Action::kReuse) ? &*decision.installed : downloads_.baseline(package, decision);
    const auto gather = [&] { progress.sources = gather_sources(package, snapshot_, fetcher_, joined); };
    return Phases(events_, package.name).run("fetch", gather).ok();
  }

  bool is_rebuilt(const Package& package) const { return request_.rebuild && contains(plan_.targets, package.name); }

  bool may_restamp(const Package& package) const {
    return !request_.no_cutoff && !is_rebuilt(package) && settings_.sandbox;
  }

  bool install(const Package& package, Decision& decision, std::vector<Arrival> arrivals) {
    const Assembly assembly{
        store_, package, snapshot_.toolfiles_of(package), settings_.libexec, events_, machine_.platform.sysroot()};
    decision.installed = assemble(assembly, decision.installed, std::move(arrivals));
    return decision.installed.has_value();
  }

  // Installs the levels that need no build, and says why the others do.
  bool restamp(const Package& package, Decision& decision, Macros& not_restamped) {
    if (!downloads_.reader().has_caches() && earlier_builds(store_, plan_, package).empty()) return true;
    const auto is_under_way = [&](const Package* other) {
      return progress_.contains(other->name) && progress_.at(other->name).await;
    };
    if (!progress_.at(package.name).waits && std::ranges::any_of(plan_.build_closure(package), is_under_way))
      return true;
    const Job job = job_for(package, decision);
    Cutoff cutoff(job, machine_, witness_, downloads_.reader());
    std::vector<Arrival> arrivals = cutoff.restamp();
    not_restamped = cutoff.not_restamped();
    for (size_t i = 0; i < package.variants.size(); ++i) {
      event::Decided decided{
          package.name, package.version, package.hash, package.variants[i].level, "build", decision.variants[i].reason};
      const auto found =
          std::ranges::find_if(arrivals, [&](const Arrival& next) { return next.artifact.level == decided.level; });
      if (found != arrivals.end()) {
        decided.action = "restamp";
        decided.reason = found->artifact.lineage.history;
        decision.variants[i].action = Action::kReuse;
      } else if (not_restamped.contains(decided.level)) {
        decided.not_restamped = not_restamped.at(decided.level);
      } else {
        continue;
      }
      events_.emit(decided);
    }
    decision.sum_up();
    return arrivals.empty() || install(package, decision, std::move(arrivals));
  }

  Job job_for(const Package& package, const Decision& decision) {
    Job job{.settings = settings_,
            .plan = plan_.part_for(package),
            .sources = progress_.at(package.name).sources.value(),
            .specs = package.sees_specs ? snapshot_.specs_of(package) : "",
            .toolfiles = snapshot_.toolfiles_of(package),
            .joins = decision.installed.has_value()};
    for (size_t i = 0; i < package.variants.size(); ++i) {
      if (decision.variants[i].action == Action::kBuild) job.levels.push_back(package.variants[i].level);
    }
    job.replaces = installed_mark(job);
    return job;
  }

  bool launch(const Package& package, Progress& progress) {
    Phases phases(events_, package.name);
    const os::FileLock lock(store_.lock_file(package.name), phases.on_wait());
    store::recover(store_, plan_.directory(package));

    // Another run may have done the work meanwhile.
    Decision& decision = decisions_.at(package.name);
    Decision fresh = decide(plan_, package, store_, witness_, is_rebuilt(package));
    downloads_.apply(package, fresh);
    if (fresh.action == Action::kBuild && !progress.sources) {
      throw Error::failure(package.name + " was removed during this run").hint("run bld again");
    }
    if (!std::ranges::equal(fresh.variants, decision.variants, {}, &VariantDecision::action, &VariantDecision::action))
      announce(package, fresh);
    decision = std::move(fresh);

    if (decision.has(Action::kDownload) || (decision.action != Action::kBuild && has_work(package, decision))) {
      if (!install(package, decision, downloads_.take(package, decision))) return false;
    }
    Macros not_restamped;
    if (decision.action == Action::kBuild && may_restamp(package) && !restamp(package, decision, not_restamped))
      return false;
    if (decision.action == Action::kBuild) {
      for (const auto& note : package.notes) phases.note(note);
      Job job = job_for(package, decision);
      job.not_restamped = not_restamped;
      Executor::Launch launched = executor_->launch(job, is_rebuilt(package) ? nullptr : &witness_);
      progress.await = std::move(launched.await);
      if (!launched.ok || progress.await) return launched.ok;
      decision.installed = store_.find(plan_.directory(package));
    }
    conclude(package, decision.installed.value());
    return true;
  }

  // What another machine has built counts only if it read what this one has.
  bool await(const Package& package, const Progress& progress) {
    if (!progress.await) return true;
    if (!progress.await()) return false;
    const Decision decision = decide(plan_, package, store_, witness_, false);
    for (const VariantDecision& variant : decision.variants) {
      if (variant.action != Action::kBuild) continue;
      events_.emit(event::Failed{package.name, "", "store",
                                 fmt::format("its jobs have ended, but {}\nhint: run bld again, with nodes that have "
                                             "the system of the submitting host\n",
                                             variant.reason)});
      return false;
    }
    conclude(package, decision.installed.value());
    return true;
  }

  void announce(const Package& package, const Decision& decision) {
    if (package.system)
      events_.emit(event::Decided{package.name, package.version, package.hash, "", "system", "the host has it"});
    for (size_t i = 0; i < package.variants.size(); ++i) {
      const std::string& level = package.variants[i].level;
      const VariantDecision& variant = decision.variants[i];
      events_.emit(event::Decided{package.name, package.version, package.hash, level, action_name(variant.action),
                                  variant.reason});
      if (variant.action == Action::kReuse) events_.emit(ready_event(package.name, *decision.installed->find(level)));
    }
  }

  void conclude(const Package& package, const Manifest& manifest) {
    if (request_.keep_targets) store::make_current(store_, manifest);
    std::string target = package.name;
    for (const auto& written : request_.targets) {
      if (split(written, '@').front() != package.name) continue;
      target = written;
      if (request_.keep_targets) store_.mark_requested(manifest, companion_directories(plan_, package));
    }
    events_.emit(event::Installed{package.name, store_.prefix(manifest), target, example_command(manifest)});
  }

  const Settings& settings_;
  const Plan& plan_;
  Machine& machine_;
  const store::Store& store_;
  EventStream& events_;
  const Request& request_;
  store::Lease lease_;
  Snapshot snapshot_;
  Witness witness_;
  fetch::Fetcher fetcher_;
  // Each task changes only its own package's entries.
  Decisions decisions_;
  std::map<std::string, Progress> progress_;
  Downloads downloads_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace

bool run_plan(const Settings& settings, const Plan& plan, platform::Platform& platform, const store::Store& store,
              const Request& request, EventStream& events) {
  {
    Machine machine(store, platform, events, settings.jobs);
    PlanRun run(settings, plan, machine, request);
    if (!run.run()) return false;
    if (!run.has_installed_wrong_mixing()) return !request.check_reproducible || run.check_reproducible();
  }
  return run_plan(settings, plan, platform, store, request, events);
}

}  // namespace bld::engine
