#pragma once

#include <list>

#include "engine/slurm_watch.hpp"

namespace bld::engine::slurm {

// The jobs of one run. Safe between threads. When it ends, it cancels those that are still open.
class Queue {
 public:
  // `command` starts a bld that plans what this one has planned.
  Queue(const Context& context, Strings command);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  // Submits a job for each variant to build that no earlier job has left ready, to start after the jobs of the
  // package's dependencies. Those have been submitted, or are installed. The caller holds the package's lock.
  bool submit(const Package& package, const Decision& decision, bool rebuild);
  bool has_jobs(const Package& package);
  // Follows the package's jobs to their end. Returns its manifest, if they have installed it.
  std::optional<Manifest> await(const Package& package);

 private:
  std::vector<const Variant*> variants_to_submit(const Package& package, const Decision& decision, bool rebuild) const;
  std::string constraint(const std::string& level);
  void submit_one(const Package& package, const Variant& variant, const Strings& after, bool rebuild);
  void refresh_states();
  void withdraw_waiting_jobs(const Package& failed);
  bool follow(const Package& package);

  const Context& context_;
  Strings command_;
  std::mutex mutex_;
  std::map<std::string, std::list<Watch>> jobs_;  // by package
  std::map<std::string, std::string> constraints_;
  std::optional<std::set<std::string>> features_;
  bool stopped_ = false;
  os::Stopwatch since_change_;  // of any job's state
  os::Stopwatch since_query_;
  std::optional<os::Stopwatch> since_silence_;
};

}  // namespace bld::engine::slurm
