#include "change/outcome.hpp"

namespace bld::change {
namespace {

using VariantName = std::pair<std::string, std::string>;

// A level that was built and checked has passed, even if another one keeps the package from being installed.
std::map<VariantName, Job> replay_jobs(const std::vector<Event>& events) {
  std::map<VariantName, Job> jobs;
  std::map<int, const event::PhaseStarted*> phases;
  for (const Event& event : events) {
    if (const auto* started = event.as<event::PhaseStarted>()) {
      phases[event.id] = started;
    } else if (const auto* finished = event.as<event::PhaseFinished>()) {
      const event::PhaseStarted& phase = *phases.at(event.parent);
      Job& job = jobs[{phase.package, phase.level}];
      job.seconds += finished->seconds;
      job.built = job.built || phase.phase == "unpack";
      if (!finished->ok) job.result = "failed";
      if (finished->ok && phase.phase == "audit") job.result = "passed";
    } else if (const auto* decided = event.as<event::Decided>()) {
      std::string& cutoff = jobs[{decided->package, decided->level}].cutoff;
      if (decided->action == "restamp") cutoff = decided->reason;
      if (!decided->not_restamped.empty()) cutoff = "not restamped: " + decided->not_restamped;
    } else if (const auto* failed = event.as<event::Failed>()) {
      jobs[{failed->package, failed->level}].result = "failed";
    } else if (const auto* ready = event.as<event::VariantReady>()) {
      Job& job = jobs[{ready->package, ready->level}];
      if (job.result.empty()) job.result = "passed";
      if (ready->needs_machine()) job.result = "not tested";
      if (ready->audit.passed() && !ready->needs_machine()) job.grade = ready->audit.grade;
      if (!job.built) continue;
      job.cache_hits = ready->audit.cache_hits;
      job.cache_misses = ready->audit.cache_misses;
    }
  }
  return jobs;
}

}  // namespace

std::vector<Job> read_jobs(const Plan& plan, const Strings& packages, const std::vector<Event>& events) {
  std::map<VariantName, Job> seen = replay_jobs(events);
  std::vector<Job> jobs;
  for (const Package& package : plan.packages()) {
    const bool all_failed = seen[{package.name, ""}].result == "failed";
    for (const Variant& variant : package.variants) {
      Job job = seen[{package.name, variant.level}];
      if (all_failed) job.result = "failed";
      if (!contains(packages, package.name) && !job.built && job.result != "failed") continue;
      if (job.result.empty()) job.result = "skipped";
      job.package = package.name;
      job.level = variant.level;
      job.cuda = join(package.cuda_archs, ",");
      jobs.push_back(std::move(job));
    }
  }
  return jobs;
}

std::vector<Failure> read_failures(const std::vector<Event>& events) {
  std::vector<Failure> failures;
  for (const Event& event : events) {
    if (const auto* failed = event.as<event::Failed>()) {
      failures.push_back({failed->package, failed->level, failed->phase, failed->message, failed->tail});
    }
  }
  return failures;
}

}  // namespace bld::change
