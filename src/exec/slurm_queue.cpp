#include "exec/slurm_queue.hpp"

#include <fmt/format.h>

#include <deque>
#include <list>
#include "builder/phases.hpp"
#include "builder/workspace.hpp"
#include "exec/slurm_files.hpp"
#include "exec/slurm_watch.hpp"
#include "os/interrupt.hpp"

namespace bld::exec::slurm {
namespace {

constexpr double kReadEverySeconds = 0.2;
// The controller is shared by all, so it is asked less often the longer nothing ends.
constexpr double kShortestQueryGap = 1;
constexpr double kLongestQueryGap = 20;
constexpr double kLongestSilence = 900;

bool is_open(const Watch& job) { return job.outcome() == Watch::Outcome::kOpen; }
bool has_succeeded(const Watch& job) { return job.outcome() == Watch::Outcome::kSucceeded; }

class Queue : public engine::Executor {
 public:
  Queue(config::SlurmSettings settings, Strings command, bool keep_going, builder::Machine& machine)
      : settings_(std::move(settings)), command_(std::move(command)), keep_going_(keep_going), machine_(machine) {}

  ~Queue() override {
    Strings open;
    for (const auto& [name, jobs] : jobs_) {
      for (const Watch& job : jobs) {
        if (is_open(job) && !job.id().empty()) open.push_back(job.id());
      }
    }
    try {
      cancel(open);
      if (!open.empty()) say(false, "cancelled the Slurm jobs " + join(open, " "));
      for (const auto& entry : orders_) entry.second.remove_inputs();
    } catch (const std::exception& error) {
      const std::string next = open.empty() ? "bld gc" : "scancel " + join(open, " ");
      say(true, fmt::format("{}; run '{}'", error.what(), next));
    }
  }

  Launch launch(const builder::Job& job, std::vector<builder::Arrival> taken, const MayKeep& may_keep) override {
    const std::string& name = job.package().name;
    builder::Phases phases(machine_.events, name);
    Strings levels;
    builder::Job whole = job;
    const builder::Outcome set_up = phases.run("setup", [&] {
      builder::discard_work_folder(machine_.store.work_folder(name));
      levels = levels_to_submit(job, may_keep);
      // The node that ends last installs these too.
      for (const builder::Arrival& arrival : taken) {
        Shelf(machine_.store, job.package(), job.package().variant_for(arrival.artifact.level)).put(arrival);
        whole.levels.push_back(arrival.artifact.level);
      }
    });

    const std::lock_guard lock(mutex_);
    // Also through a dependency that needs no job itself.
    std::set<std::string> awaited{name};
    std::vector<const Watch*> after;
    for (auto next = job.plan.packages().rbegin(); next != job.plan.packages().rend(); ++next) {
      const Package& package = *next;
      if (!awaited.contains(package.name)) continue;
      if (package.name == name || !jobs_.contains(package.name)) {
        for (const auto& dependency : package.direct_dependencies()) awaited.insert(dependency);
        continue;
      }
      for (const Watch& earlier : jobs_.at(package.name)) {
        if (has_succeeded(earlier)) continue;
        if (!is_open(earlier)) return {};
        after.push_back(&earlier);
      }
    }
    if (stopped_) return {};
    if (!set_up.ok() || !phases.run("submit", [&] { add_levels(whole, levels, after); }).ok()) {
      withdraw_waiting_jobs(name);
      return {};
    }
    submit_backlog();
    return {true, [this, name, prefix = machine_.store.root() / job.plan.directory(job.package())] {
              const bool ok = follow(name);
              look_afresh(machine_.store.root(), prefix);
              return ok;
            }};
  }

 private:
  struct Waiting {
    Watch* job;
    Submission submission;
    std::vector<const Watch*> after;
  };

  void say(bool warning, const std::string& text) const { machine_.events.emit(event::Note{"", "", warning, text}); }
  double query_gap() const { return std::clamp(since_change_.seconds() / 5, kShortestQueryGap, kLongestQueryGap); }

  Strings levels_to_submit(const builder::Job& job, const MayKeep& may_keep) const {
    const Package& package = job.package();
    Strings missing;
    for (const auto& level : job.levels) {
      const Shelf shelf(machine_.store, package, package.variant_for(level));
      if (shelf.is_sound() && may_keep(shelf.manifest())) {
        machine_.events.emit(event::Note{package.name, level, false, "an earlier job has built it"});
      } else {
        shelf.clear();
        missing.push_back(level);
      }
    }
    // With all of them ready, a job is still needed to install them.
    return missing.empty() ? Strings{job.levels.back()} : missing;
  }

  std::string constraint(const std::string& level, bool baseline) {
    if (settings_.constraints.contains(level)) return settings_.constraints.at(level);
    if (!features_) features_ = node_features(settings_);
    const std::string& found = settings_.constraints[level] = constraint_for(level, baseline, *features_);
    if (found.empty() && !baseline) {
      say(true, fmt::format("no node has the feature {}, so its jobs go to any node; see 'slurm: constraints'", level));
    }
    return found;
  }

  void add_levels(builder::Job job, const Strings& levels, const std::vector<const Watch*>& after) {
    const Package& package = job.package();
    if (settings_.cpus > 0) job.settings.jobs = settings_.cpus;
    const Order& order = orders_.emplace(package.name, Order::place(job, machine_.store)).first->second;
    for (const auto& level : levels) {
      os::write_file(order.events_file(level), "");
      Submission submission{.name = fmt::format("bld:{}:{}", package.name, level),
                            .command = command_,
                            .folder = order.folder(),
                            .output = order.output_file(level),
                            .constraint = constraint(level, level == package.variants[0].level),
                            .cpus = job.settings.jobs};
      append(submission.command, {order.folder(), level});
      backlog_.push_back({&jobs_[package.name].emplace_back(machine_, package, level, order), submission, after});
    }
  }

  // As far as the site's limit leaves room.
  void submit_backlog() {
    for (; !backlog_.empty(); backlog_.pop_front()) {
      if (since_refusal_ && since_refusal_->seconds() < query_gap()) return;
      Watch& job = *backlog_.front().job;
      Submission submission = backlog_.front().submission;
      for (const Watch* earlier : backlog_.front().after) {
        if (is_open(*earlier)) submission.after.push_back(earlier->id());
        if (!is_open(*earlier) && !has_succeeded(*earlier)) job.withdraw();
      }
      if (!is_open(job)) continue;
      try {
        const std::optional<std::string> id = submit(settings_, submission);
        if (!id) {
          if (!since_refusal_) say(false, "Slurm takes no more jobs for now; the rest follow as room comes free");
          since_refusal_.emplace();
          return;
        }
        job.set_id(*id);
        machine_.events.emit(event::Note{job.package(), job.level(), false, "submitted as Slurm job " + *id});
      } catch (const Error& error) {
        builder::Phases(machine_.events, job.package()).run("submit", [&] { throw Error(error); });
        for (Watch& sibling : jobs_.at(job.package())) {
          if (sibling.id().empty()) sibling.withdraw();
        }
        withdraw_waiting_jobs(job.package());
      }
    }
  }

  void refresh_states() {
    if (since_query_.seconds() < query_gap()) return;
    std::map<std::string, JobState> states;
    try {
      states = list_jobs();
      since_silence_.reset();
    } catch (const Error& error) {
      // Jobs go on while the controller restarts, and their events still arrive.
      if (!since_silence_) {
        since_silence_.emplace();
        say(true, fmt::format("{}; asking again", error.what()));
      }
    }
    since_query_ = {};
    if (since_silence_ && since_silence_->seconds() < kLongestSilence) return;
    for (auto& [name, jobs] : jobs_) {
      for (Watch& job : jobs) {
        if (is_open(job) && !job.id().empty())
          job.set_state(states.contains(job.id()) ? states.at(job.id()) : JobState{"LOST"});
      }
    }
  }

  // As on one machine, what is under way may finish. Running levels of the failed package do too, for the next run.
  void withdraw_waiting_jobs(const std::string& failed) {
    if (keep_going_ || stopped_) return;
    stopped_ = true;
    std::vector<Watch*> waiting;
    Strings ids;
    for (auto& [name, jobs] : jobs_) {
      const bool under_way = std::ranges::any_of(jobs, [](const Watch& job) { return job.has_started(); });
      if (under_way && name != failed) continue;
      for (Watch& job : jobs) {
        if (!is_open(job) || job.has_started()) continue;
        waiting.push_back(&job);
        if (!job.id().empty()) ids.push_back(job.id());
      }
    }
    cancel(ids);
    for (Watch* job : waiting) job->withdraw();
  }

  bool follow(const std::string& package) {
    for (;; os::pause_for(kReadEverySeconds)) {
      const std::lock_guard lock(mutex_);
      refresh_states();
      submit_backlog();
      std::list<Watch>& jobs = jobs_.at(package);
      for (Watch& job : jobs) {
        if (!is_open(job)) continue;
        job.poll();
        if (job.has_signed_off() || !is_open(job)) since_change_ = {};
        if (job.outcome() == Watch::Outcome::kFailed) withdraw_waiting_jobs(package);
      }
      if (std::ranges::any_of(jobs, is_open)) continue;
      if (!std::ranges::all_of(jobs, has_succeeded)) return false;
      orders_.at(package).remove();
      return true;
    }
  }

  config::SlurmSettings settings_;  // its constraints grow by those that were found
  Strings command_;
  bool keep_going_;
  builder::Machine& machine_;

  std::mutex mutex_;
  std::map<std::string, Order> orders_;           // by package
  std::map<std::string, std::list<Watch>> jobs_;  // likewise
  std::optional<std::set<std::string>> features_;
  std::deque<Waiting> backlog_;  // not submitted yet, dependencies first
  std::optional<os::Stopwatch> since_refusal_;
  bool stopped_ = false;
  os::Stopwatch since_change_;  // of any job's state
  os::Stopwatch since_query_;
  std::optional<os::Stopwatch> since_silence_;
};

}  // namespace

engine::MakeExecutor queue(const config::SlurmSettings& settings, const Strings& command, bool keep_going) {
  return [=](const BuildSettings&, builder::Machine& machine) {
    require_available();
    return std::make_unique<Queue>(settings, command, keep_going, machine);
  };
}

}  // namespace bld::exec::slurm
