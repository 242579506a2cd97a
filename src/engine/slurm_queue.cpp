#include "engine/slurm_queue.hpp"

#include <fmt/core.h>

#include <random>

#include "base/secrets.hpp"
#include "engine/phases.hpp"
#include "engine/slurm_files.hpp"
#include "engine/workspace.hpp"
#include "os/interrupt.hpp"
#include "plan/identity.hpp"

namespace bld::engine::slurm {
namespace {

constexpr double kReadEverySeconds = 0.2;
// The controller is shared by all, so it is asked less often the longer nothing ends.
constexpr double kShortestQueryGap = 1;
constexpr double kLongestQueryGap = 20;
constexpr double kLongestSilence = 900;

bool is_open(const Watch& job) { return job.outcome() == Watch::Outcome::kOpen; }
bool has_succeeded(const Watch& job) { return job.outcome() == Watch::Outcome::kSucceeded; }

}  // namespace

Queue::Queue(const Context& context, Strings command)
    : context_(context), command_(std::move(command)), constraints_(context.settings.slurm.constraints) {}

Queue::~Queue() {
  Strings open;
  for (const auto& [name, jobs] : jobs_) {
    for (const Watch& job : jobs) {
      if (is_open(job)) open.push_back(job.id());
    }
  }
  if (open.empty()) return;
  event::Note note{.text = "cancelled the Slurm jobs " + join(open, " ")};
  try {
    cancel(open);
  } catch (const std::exception& error) {
    note = {.warning = true, .text = fmt::format("{}; run 'scancel {}'", error.what(), join(open, " "))};
  }
  context_.events.emit(note);
}

std::vector<const Variant*> Queue::variants_to_submit(const Package& package, const Decision& decision,
                                                      bool rebuild) const {
  std::vector<const Variant*> missing;
  const Variant* ready = nullptr;
  for (size_t i = 0; i < package.variants.size(); ++i) {
    if (decision.variants[i].action != Action::kBuild) continue;
    const Variant& variant = package.variants[i];
    const Shelf shelf(context_.store, package, variant);
    if (!rebuild && shelf.is_sound() && context_.witness.objection(shelf.manifest(), package).empty()) {
      context_.events.emit(event::Note{package.name, variant.level, false, "an earlier job has built it"});
      ready = &variant;
    } else {
      shelf.clear();
      missing.push_back(&variant);
    }
  }
  // With all of them ready, a job is still needed to install them.
  if (missing.empty()) missing.push_back(ready);
  return missing;
}

std::string Queue::constraint(const std::string& level) {
  if (constraints_.contains(level)) return constraints_.at(level);
  if (!features_) features_ = node_features(context_.settings.slurm);
  const bool baseline = level == context_.settings.levels.front();
  const std::string& found = constraints_[level] = constraint_for(level, baseline, *features_);
  if (found.empty() && !baseline) {
    context_.events.emit(event::Note{
        .warning = true,
        .text =
            fmt::format("no node has the feature {}, so its jobs go to any node; see 'slurm: constraints'", level)});
  }
  return found;
}

void Queue::submit_one(const Package& package, const Variant& variant, const Strings& after, bool rebuild) {
  const Settings& settings = context_.settings;
  const fs::path order_file =
      context_.store.job_folder(package.name) / fmt::format("{}-{:08x}.json", variant.level, std::random_device()());
  Order{package.name, variant.level, variant.key, without_secrets(package.inputs)}.write(order_file);
  os::write_file(Order::events_file(order_file), "");
  Submission submission{.name = fmt::format("bld:{}:{}", package.name, variant.level),
                        .command = command_,
                        .output = Order::output_file(order_file),
                        .constraint = constraint(variant.level),
                        .after = after,
                        .cpus = settings.slurm.cpus > 0 ? settings.slurm.cpus : settings.jobs};
  append(submission.command, {"--jobs", std::to_string(submission.cpus), "--slurm-job", order_file});
  if (rebuild) submission.command.emplace_back("--rebuild");
  const std::string id = slurm::submit(settings.slurm, submission);
  jobs_[package.name].emplace_back(context_, package, variant.level, id, order_file);
  context_.events.emit(event::Note{package.name, variant.level, false, "submitted as Slurm job " + id});
}

bool Queue::submit(const Package& package, const Decision& decision, bool rebuild) {
  Phases phases(context_.events, package.name);
  std::vector<const Variant*> variants;
  const bool set_up = phases.run("setup", [&] {
    Workspace::discard_all(context_.store.work_folder(package.name));
    variants = variants_to_submit(package, decision, rebuild);
  });

  const std::lock_guard lock(mutex_);
  Strings after;
  for (const auto& name : plan::direct_dependencies(package)) {
    if (!jobs_.contains(name)) continue;
    for (const Watch& job : jobs_.at(name)) {
      if (has_succeeded(job)) continue;
      if (!is_open(job)) return false;
      after.push_back(job.id());
    }
  }
  if (stopped_) return false;
  const bool submitted = set_up && phases.run("submit", [&] {
    for (const Variant* variant : variants) submit_one(package, *variant, after, rebuild);
  });
  if (!submitted) withdraw_waiting_jobs(package);
  return submitted;
}

bool Queue::has_jobs(const Package& package) {
  const std::lock_guard lock(mutex_);
  return jobs_.contains(package.name);
}

void Queue::refresh_states() {
  if (since_query_.seconds() < std::clamp(since_change_.seconds() / 5, kShortestQueryGap, kLongestQueryGap)) return;
  std::map<std::string, JobState> states;
  try {
    states = list_jobs();
    since_silence_.reset();
  } catch (const Error& error) {
    // Jobs go on while the controller restarts, and their events still arrive.
    if (!since_silence_) {
      since_silence_.emplace();
      context_.events.emit(event::Note{.warning = true, .text = fmt::format("{}; asking again", error.what())});
    }
  }
  since_query_ = {};
  if (since_silence_ && since_silence_->seconds() < kLongestSilence) return;
  for (auto& [name, jobs] : jobs_) {
    for (Watch& job : jobs) {
      if (is_open(job)) job.set_state(states.contains(job.id()) ? states.at(job.id()) : JobState{"LOST"});
    }
  }
}

// As on one machine, what is under way may finish. Running levels of the failed package do too, for the next run.
void Queue::withdraw_waiting_jobs(const Package& failed) {
  if (context_.keep_going || stopped_) return;
  stopped_ = true;
  std::vector<Watch*> waiting;
  Strings ids;
  for (auto& [name, jobs] : jobs_) {
    const bool under_way = std::any_of(jobs.begin(), jobs.end(), [](const Watch& job) { return job.has_started(); });
    if (under_way && name != failed.name) continue;
    for (Watch& job : jobs) {
      if (!is_open(job) || job.has_started()) continue;
      waiting.push_back(&job);
      ids.push_back(job.id());
    }
  }
  cancel(ids);
  for (Watch* job : waiting) job->withdraw();
}

bool Queue::follow(const Package& package) {
  for (;; os::pause_for(kReadEverySeconds)) {
    const std::lock_guard lock(mutex_);
    refresh_states();
    std::list<Watch>& jobs = jobs_.at(package.name);
    for (Watch& job : jobs) {
      if (!is_open(job)) continue;
      job.poll();
      if (job.has_signed_off() || !is_open(job)) since_change_ = {};
      if (job.outcome() == Watch::Outcome::kFailed) withdraw_waiting_jobs(package);
    }
    if (std::none_of(jobs.begin(), jobs.end(), is_open)) return std::all_of(jobs.begin(), jobs.end(), has_succeeded);
  }
}

std::optional<Manifest> Queue::await(const Package& package) {
  if (!follow(package)) return std::nullopt;
  look_afresh(context_.store.root(), context_.store.root() / context_.plan.directory(package));
  Decision decision = decide(context_.plan, package, context_.store, context_.witness, false);
  const std::lock_guard lock(mutex_);
  if (decision.action == Action::kBuild) {
    const auto found = context_.store.find(context_.plan.directory(package));
    const std::string objection =
        found && found->hash == package.hash ? context_.witness.objection(*found, package) : "";
    context_.events.emit(event::Failed{
        package.name, "", "store",
        objection.empty() ? "its jobs have ended, and it is not installed\n"
                            "hint: another run may have used their images; run bld again\n"
                          : "its jobs have built it from other files than this run sees: " + objection +
                                "\nhint: run bld again, with nodes that have the system of the submitting host\n"});
    withdraw_waiting_jobs(package);
    return std::nullopt;
  }
  for (const Watch& job : jobs_.at(package.name)) job.remove_files();
  return std::move(decision.installed);
}

}  // namespace bld::engine::slurm
