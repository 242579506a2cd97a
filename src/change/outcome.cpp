#include "change/outcome.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace bld::change {
namespace {

// A level that was built and checked has passed, even if another one keeps the package from being installed.
std::map<std::pair<std::string, std::string>, Job> replay_jobs(const std::vector<Event>& events) {
  std::map<std::pair<std::string, std::string>, Job> jobs;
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
  auto seen = replay_jobs(events);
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
      for (const gpu::Kind* kind : gpu::kinds()) job.gpus[kind->key] = join(kind->own(package.gpu_archs), ",");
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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Touched, name, kind, causes, files)
#define BLD_JOB_FIELDS package, level, result, built, seconds, cache_hits, cache_misses, grade, cutoff, presets
// Each kind of GPU has a key of its own.
static void to_json(Json& nlohmann_json_j, const Job& nlohmann_json_t) {
  nlohmann_json_j = nlohmann_json_t.gpus;
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, BLD_JOB_FIELDS))
}
static void from_json(const Json& nlohmann_json_j, Job& nlohmann_json_t) {
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, BLD_JOB_FIELDS))
  for (const gpu::Kind* kind : gpu::kinds()) nlohmann_json_t.gpus[kind->key] = nlohmann_json_j.value(kind->key, "");
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, package, level, phase, message, tail, presets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, package, level, kind, removed, added, before, after, text, presets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BenchRow, package, level, name, diff, noise, status)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, base, head, with, arch, install_command, packages, jobs, failures,
                                   differences, benchmarks, notes, weakened)

Json outcome_json(const Outcome& outcome) {
  Json json = outcome;
  json["format"] = 1;
  json["ok"] = outcome.passed();
  json["verdict"] = outcome.passed() ? "+1" : "-1";
  return json;
}

std::string describe_place(const std::string& level, const Strings& presets) {
  return presets.empty() ? level : std::string(trim(level + " with " + join(presets, ", ")));
}

std::string describe_growth(std::uint64_t before, std::uint64_t after) {
  std::string text = fmt::format("{} to {}", format_bytes(before), format_bytes(after));
  if (before == 0) return text;
  return fmt::format("{} ({:+.0f}%)", text, 100 * (static_cast<double>(after) / static_cast<double>(before) - 1));
}

}  // namespace bld::change
