#include "exec/slurm_client.hpp"

#include <fmt/format.h>

#include "isa/level_table.hpp"
#include "os/interrupt.hpp"
#include "os/process.hpp"

namespace bld::exec::slurm {
namespace {

std::string ask(const Strings& argv) {
  constexpr double kPatienceSeconds = 120;
  os::Environment env = os::current_environment();
  // The first three would hide jobs or nodes from us. Slurm stores a job's environment, and no job needs the last.
  std::erase_if(env, [](const auto& variable) {
    const std::string& name = variable.first;
    return name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name.starts_with("SINFO_") ||
           name.starts_with("AWS_") || name == "SBATCH_WAIT";
  });
  const os::Result result = os::run({.argv = argv, .env = env, .timeout_seconds = kPatienceSeconds});
  if (result.ok()) return result.out;
  throw Error::failure(result.timed_out ? argv[0] + " gave no answer"
                                        : fmt::format("{} failed: {}", argv[0], trim(result.err)));
}

bool says_any(const Error& error, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](const char* phrase) { return has_text(error.what(), phrase); });
}

bool is_short_of_room(const Error& error) {
  if (says_any(error, {"SubmitJob", "temporarily un", "job queue full"})) return true;
  // With no limit named, it may be one that this job will never fit.
  if (!says_any(error, {"job submit limit"}) || says_any(error, {"Limit", "PerJob", "PerUser"})) return false;
  return std::ranges::any_of(list_jobs(), [](const auto& job) { return !job.second.has_ended(); });
}

std::optional<std::string> find_submitted(const Submission& submission) {
  const std::string list = ask({"squeue", "--noheader", "--all", "--states=all", fmt::format("--user={}", ::getuid()),
                                "--name=" + submission.name, "--format=%i|%Z"});
  for (const auto& line : lines(list)) {
    if (line.ends_with("|" + submission.folder.string())) return split(line, '|').front();
  }
  return std::nullopt;
}

std::string submit_once(const Strings& argv) {
  // "ID" or "ID;CLUSTER", after whatever the site's filters print.
  const std::string answer = ask(argv);
  const Strings all = words(answer, "\n");
  std::string id = all.empty() ? "" : split(all.back(), ';').front();
  if (!id.empty() && id.find_first_not_of("0123456789") == std::string::npos) return id;
  throw Error::failure(fmt::format("sbatch named no job: {}", trim(answer)));
}

}  // namespace

bool JobState::has_ended() const {
  static const Strings kEnds =
      words("BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED REVOKED TIMEOUT LOST");
  return contains(kEnds, state);
}

void require_available() {
  for (const char* variable : {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"}) {
    if (os::get_env(variable).empty()) continue;
    throw Error::usage(fmt::format("{} is set, and bld would seek its jobs on the wrong cluster", variable))
        .hint("unset it, and run bld on a login node of the cluster that is to build");
  }
  for (const char* program : {"sbatch", "squeue", "scancel", "sinfo"}) {
    if (os::find_program(program)) continue;
    throw Error::failure(fmt::format("--executor slurm needs {}, and it is not in PATH", program))
        .hint("run bld on a login node of the cluster");
  }
}

std::optional<std::string> submit(const config::SlurmSettings& settings, const Submission& submission) {
  Strings argv{"sbatch"};
  append(argv, settings.options);
  append(argv, {"--parsable", "--job-name=" + submission.name, "--output=" + submission.output.string(),
                "--error=" + submission.output.string(), "--nodes=1", "--ntasks=1",
                fmt::format("--cpus-per-task={}", submission.cpus), "--export=ALL", "--no-requeue",
                "--chdir=" + submission.folder.string()});
  if (!settings.partition.empty()) argv.push_back("--partition=" + settings.partition);
  if (!submission.constraint.empty()) argv.push_back("--constraint=" + submission.constraint);
  if (!submission.after.empty()) {
    append(argv, {"--dependency=afterok:" + join(submission.after, ":"), "--kill-on-invalid-dep=yes"});
  }
  argv.push_back("--wrap=exec " + shell_join(submission.command));
  os::throw_if_interrupted();
  const os::Uninterrupted whole;
  constexpr int kMostAttempts = 5;
  bool in_doubt = false;
  for (int attempt = 1;; ++attempt) {
    try {
      // A busy controller may take a job and fail to say so.
      if (auto id = in_doubt ? find_submitted(submission) : std::nullopt) return id;
      return submit_once(argv);
    } catch (const Error& error) {
      if (is_short_of_room(error)) return std::nullopt;
      in_doubt = says_any(error, {"timed out", "gave no answer", "Zero Bytes"});
      if (!in_doubt || attempt == kMostAttempts) {
        throw error.hint(
            fmt::format("the job asks for {} CPUs{}; see 'slurm' in build.yaml", submission.cpus,
                        submission.constraint.empty() ? "" : " and the features " + submission.constraint));
      }
      os::pause_for(attempt * attempt);
    }
  }
}

std::map<std::string, JobState> list_jobs() {
  std::map<std::string, JobState> jobs;
  // By user, since naming a job that Slurm has forgotten is an error.
  const std::string user = fmt::format("--user={}", ::getuid());
  for (const auto& line : lines(ask({"squeue", "--noheader", "--all", "--states=all", user, "--format=%i|%T|%r"}))) {
    const Strings fields = split(line, '|');
    if (fields.size() >= 3) jobs[fields[0]] = {fields[1], fields[2]};
  }
  return jobs;
}

void cancel(const Strings& ids) {
  if (ids.empty()) return;
  const os::Uninterrupted whole;
  Strings argv{"scancel", "--quiet"};
  append(argv, ids);
  ask(argv);
}

std::set<std::string> node_features(const config::SlurmSettings& settings) {
  Strings argv{"sinfo", "--noheader", "--Node", "--format=%f"};
  if (!settings.partition.empty()) argv.push_back("--partition=" + settings.partition);
  const Strings features = words(ask(argv), ", \n");
  return {features.begin(), features.end()};
}

std::string constraint_for(const std::string& level, bool baseline, const std::set<std::string>& features) {
  Strings fit;
  bool named = false;
  for (const auto& feature : features) {
    // Not the short "v4", which on many clusters is a generation of Xeon.
    const Level* offered = find_level(replace_all(to_lower(feature), "_", "-"));
    if (offered == nullptr || !find_level(level)->runs_on(*offered)) continue;
    fit.push_back(feature);
    named |= offered->name == level;
  }
  return baseline && !named ? "" : join(fit, "|");
}

}  // namespace bld::exec::slurm
