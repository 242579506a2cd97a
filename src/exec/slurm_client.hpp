#pragma once

#include <set>

#include "config/config.hpp"

// Slurm's own commands. None of them needs accounting.
namespace bld::exec::slurm {

struct Submission {
  std::string name;
  Strings command;  // run with our environment
  fs::path folder;  // to start in; no other job of that name has it
  fs::path output;
  std::string constraint;
  Strings after;  // the jobs that must succeed first
  int cpus = 1;
};

struct JobState {
  std::string state;  // "PENDING"
  std::string reason;

  bool has_ended() const;
};

void require_available();
// Returns the job's id, or nothing if the user may submit no more jobs just now. An interrupt does not cut it short,
// since the job could then not be cancelled.
std::optional<std::string> submit(const config::SlurmSettings& settings, const Submission& submission);
// This user's jobs by id, with those that ended in the last minutes. Throws if Slurm does not answer.
std::map<std::string, JobState> list_jobs();
// Also works after an interrupt.
void cancel(const Strings& ids);
std::set<std::string> node_features(const config::SlurmSettings& settings);

// The nodes that say they can run `level`, by a feature named after it or after a level that includes it.
// Empty if there are none, and for the baseline unless some node names it: any node is then taken to be fit.
std::string constraint_for(const std::string& level, bool baseline, const std::set<std::string>& features);

}  // namespace bld::exec::slurm
