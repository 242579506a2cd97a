#include "engine/run.hpp"

#include <fmt/core.h>

#include "engine/compile_cache.hpp"
#include "engine/describe.hpp"
#include "engine/downloads.hpp"
#include "engine/history.hpp"
#include "engine/package_build.hpp"
#include "engine/phases.hpp"
#include "engine/retention.hpp"
#include "engine/second_build.hpp"
#include "engine/slurm_job.hpp"
#include "engine/slurm_queue.hpp"
#include "env/toolfiles.hpp"
#include "os/lock.hpp"
#include "plan/driver_macros.hpp"
#include "sandbox/sandbox.hpp"
#include "sched/graph.hpp"
#include "store/install.hpp"
#include "store/lease.hpp"
#include "store/padding.hpp"
#include "store/rescue.hpp"
#include "store/upstream.hpp"
#include "store/verify.hpp"

namespace bld::engine {
namespace {

constexpr size_t kBuildLane = 0;
constexpr size_t kFetchLane = 1;
constexpr double kUsualSeconds = 30;  // for a variant that was never built here
constexpr size_t kSlurmLane = 2;
constexpr int kParallelDownloads = 4;

class PlanRun {
 public:
  PlanRun(const Context& context, const Request& request)
      : context_(context),
        request_(request),
        lease_(context.store, planned_directories(context.plan)),
        fetcher_(context.settings,
                 [&events = context.events](const std::string& text) { events.emit(event::Note{.text = text}); }),
        decisions_(decide_all(context.plan, context.store, context.witness, request.rebuild)),
        downloads_(context.settings, context.plan, context.store, context.witness, context.events,
                   {request.rebuild, request.force_relocation}) {}

  bool run() {
    take_snapshot();
    downloads_.fetch(decisions_);
    std::vector<const Package*> to_do;
    for (const Package& package : context_.plan.packages()) {
      const Decision& decision = decisions_.at(package.name);
      if (!decision.needed) continue;
      announce(package, decision);
      if (has_work(package, decision)) {
        to_do.push_back(&package);
      } else if (decision.installed) {
        if (is_upstream(decision)) store::link_upstream(context_.store, *decision.installed);
        conclude(package, *decision.installed);
      }
    }
    if (to_do.empty()) return true;
    check_prerequisites(to_do);
    if (!request_.slurm_command.empty()) slurm_.emplace(context_, request_.slurm_command);
    context_.store.create();
    lease_.renew();
    // One package more than there are jobs, so that the next is ready when a slot falls free.
    const std::vector<int> lanes{context_.settings.jobs + 1, kParallelDownloads, static_cast<int>(to_do.size())};
    trim_compile_cache(context_.settings);
    return sched::run_tasks(make_tasks(to_do), lanes, request_.keep_going);
  }

  bool check_reproducible() const { return builds_the_same_again(context_, request_.targets, decisions_); }

 private:
  bool is_upstream(const Decision& decision) const {
    return decision.installed && store::is_from_upstream(context_.store, *decision.installed);
  }

  // Also of the packages that only a failed download will call for.
  void take_snapshot() {
    const auto is_missing = [](const auto& entry) { return entry.second.needed && entry.second.has(Action::kBuild); };
    if (std::none_of(decisions_.begin(), decisions_.end(), is_missing)) return;
    for (const Package& package : context_.plan.packages()) {
      if (!decisions_.at(package.name).has(Action::kBuild)) continue;
      store::check_root_for_builds(context_.store.root(), package.padding);
      context_.snapshot.take(package);
    }
  }

  // An edited toolfile template needs no build, only a new install.
  bool has_work(const Package& package, const Decision& decision) const {
    if (decision.action == Action::kBuild || decision.action == Action::kDownload) return true;
    if (!decision.installed || is_upstream(decision)) return false;
    const Manifest& installed = *decision.installed;
    const env::ToolfileTemplates& templates = context_.snapshot.toolfiles_of(package);
    return has_retired_levels(installed, package) ||
           (installed.toolfiles != templates.texts && installed.toolfiles != templates.fillable(installed));
  }

  void check_prerequisites(const std::vector<const Package*>& to_do) const {
    for (const Package* package : to_do) {
      store::check_root_for_builds(context_.store.root(), package->padding);
      store::require_own_place(context_.store, context_.plan.directory(*package));
    }
    const auto builds = [&](const Package* package) { return decisions_.at(package->name).has(Action::kBuild); };
    if (std::none_of(to_do.begin(), to_do.end(), builds)) return;
    plan::require_native(context_.plan.arch);
    if (!request_.slurm_command.empty()) return slurm::require_available();
    if (context_.settings.sandbox) sandbox::require_available();
    if (!os::find_program("patchelf")) {
      throw Error::failure("bld needs patchelf, and it is not in PATH").hint("install the package patchelf");
    }
  }

  std::vector<sched::Task> make_tasks(const std::vector<const Package*>& to_do) {
    std::vector<sched::Task> tasks;
    // The task after which a package and all that it needs are installed.
    std::map<std::string, size_t> done;
    // For such a task that waits for Slurm, the one that submits the jobs.
    std::map<size_t, size_t> submitter;
    auto next = to_do.begin();
    for (const Package& package : context_.plan.packages()) {
      sched::Task task{[] { return true; }, {}, kBuildLane, 0};
      for (const Strings* names : {&package.run_requires, &package.build_requires, &package.implicit_requires,
                                   &package.implicit_build_requires}) {
        for (const auto& name : *names) {
          if (done.contains(name)) task.after.push_back(done.at(name));
        }
      }
      if (next != to_do.end() && *next == &package) {
        ++next;
        std::optional<Sources>& sources = sources_[package.name];
        task.after.push_back(tasks.size());
        tasks.push_back({[this, &package, &sources] { return fetch(package, sources); }, {}, kFetchLane});
        task.run = [this, &package, &sources] { return install(package, sources); };
        const double seconds = read_history(context_.settings, package.name).seconds;
        task.cost = (seconds > 0 ? seconds : kUsualSeconds) * static_cast<double>(package.variants.size());
        if (slurm_) split_for_slurm(package, task, tasks, submitter);
      }
      if (task.after.empty()) continue;
      done[package.name] = tasks.size();
      tasks.push_back(std::move(task));
    }
    return tasks;
  }

  // Adds a task that submits, and makes `task` the one that waits. Slurm orders the jobs, so a package is submitted
  // as soon as its dependencies are.
  void split_for_slurm(const Package& package, sched::Task& task, std::vector<sched::Task>& tasks,
                       std::map<size_t, size_t>& submitter) {
    sched::Task submit = task;
    const std::vector<VariantDecision>& variants = decisions_.at(package.name).variants;
    const auto is_local = [](const VariantDecision& variant) { return variant.action != Action::kBuild; };
    for (size_t& earlier : submit.after) {
      // Otherwise this process may install some of it, which must come after its dependencies.
      if (submitter.contains(earlier) && std::none_of(variants.begin(), variants.end(), is_local)) {
        earlier = submitter.at(earlier);
      }
    }
    task.after.push_back(tasks.size());
    submitter[tasks.size() + 1] = tasks.size();
    tasks.push_back(std::move(submit));
    task.lane = kSlurmLane;
    task.run = [this, &package] {
      if (!slurm_->has_jobs(package)) return true;
      std::optional<Manifest>& installed = decisions_.at(package.name).installed;
      installed = slurm_->await(package);
      if (installed) conclude(package, *installed);
      return installed.has_value();
    };
  }

  bool fetch(const Package& package, std::optional<Sources>& sources) {
    const Decision& decision = decisions_.at(package.name);
    if (decision.action != Action::kBuild) return true;
    const Manifest* joined =
        decision.has(Action::kReuse) ? &*decision.installed : downloads_.baseline(package, decision);
    return Phases(context_.events, package.name).run("fetch", [&] {
      sources.emplace(package, context_.snapshot, fetcher_, joined);
    });
  }

  bool install(const Package& package, std::optional<Sources>& sources) {
    Phases phases(context_.events, package.name);
    const os::FileLock lock(context_.store.lock_file(package.name), phases.on_wait());
    store::recover(context_.store, context_.plan.directory(package));

    // Another run may have done the work meanwhile.
    Decision& decision = decisions_.at(package.name);
    const bool rebuild = request_.rebuild && contains(context_.plan.targets, package.name);
    Decision fresh = decide(context_.plan, package, context_.store, context_.witness, rebuild);
    downloads_.apply(package, fresh);
    if (fresh.action == Action::kBuild && !sources) {
      throw Error::failure(package.name + " was removed during this run").hint("run bld again");
    }
    const auto same = [](const VariantDecision& a, const VariantDecision& b) { return a.action == b.action; };
    if (!std::equal(fresh.variants.begin(), fresh.variants.end(), decision.variants.begin(), same))
      announce(package, fresh);
    decision = std::move(fresh);

    if (decision.has(Action::kDownload) &&
        !phases.run("store", [&] { downloads_.install(package, decision, context_.snapshot.toolfiles_of(package)); })) {
      return false;
    }
    if (has_work(package, decision)) {
      const bool builds = decision.action == Action::kBuild;
      for (const auto& note : builds ? package.notes : Strings{}) phases.note(note);
      if (builds && !has_intact_dependencies(package, phases)) return false;
      if (builds && slurm_) return slurm_->submit(package, decision, rebuild);
      auto manifest = build_package(context_, package, decision, decisions_, builds ? &*sources : nullptr);
      if (!manifest) return false;
      decision.installed = std::move(manifest);
    }
    conclude(package, *decision.installed);
    return true;
  }

  // Each is looked at once in a run. A Slurm job looks for itself.
  bool has_intact_dependencies(const Package& package, Phases& phases) {
    for (const Package* dependency : context_.plan.build_closure(package)) {
      const std::lock_guard lock(intact_mutex_);
      if (dependency->system || slurm_ || intact_.contains(dependency->name)) continue;
      try {
        store::require_intact(context_.store, context_.plan.directory(*dependency));
      } catch (const Error& error) {
        return phases.run("setup", [&] { throw error; });
      }
      intact_.insert(dependency->name);
    }
    return true;
  }

  void announce(const Package& package, const Decision& decision) {
    EventStream& events = context_.events;
    if (package.system)
      events.emit(event::Decided{package.name, package.version, package.hash, "", "system", "the host has it"});
    for (size_t i = 0; i < package.variants.size(); ++i) {
      const std::string& level = package.variants[i].level;
      const VariantDecision& variant = decision.variants[i];
      events.emit(event::Decided{package.name, package.version, package.hash, level, action_name(variant.action),
                                 variant.reason});
      if (variant.action == Action::kReuse) events.emit(ready_event(package.name, *decision.installed->find(level)));
    }
  }

  void conclude(const Package& package, const Manifest& manifest) {
    std::string target = package.name;
    for (const auto& written : request_.targets) {
      if (split(written, '@').front() != package.name) continue;
      target = written;
      if (request_.keep_targets) context_.store.mark_requested(manifest, companion_directories(context_.plan, package));
    }
    context_.events.emit(
        event::Installed{package.name, context_.store.prefix(manifest), target, example_command(manifest)});
  }

  const Context& context_;
  const Request& request_;
  store::Lease lease_;
  fetch::Fetcher fetcher_;
  // Each task changes only its own package's entries, and reads those of packages that are done.
  Decisions decisions_;
  Downloads downloads_;
  std::map<std::string, std::optional<Sources>> sources_;
  std::optional<slurm::Queue> slurm_;
  std::mutex intact_mutex_;
  std::set<std::string> intact_;
};

}  // namespace

bool run_plan(const Settings& settings, const Plan& plan, const plan::Planner& planner, const store::Store& store,
              const Request& request, EventStream& events) {
  sched::Jobserver jobs(settings.jobs);
  Snapshot snapshot(settings, store);
  Witness witness(settings, plan, planner.host_files());
  const Context context{settings, plan, planner, store, snapshot, witness, events, jobs, request.keep_going};
  if (!request.slurm_job.empty()) return slurm::run_job(context, request.slurm_job, request.rebuild);
  PlanRun run(context, request);
  return run.run() && (!request.check_reproducible || run.check_reproducible());
}

}  // namespace bld::engine
