#pragma once

#include "builder/machine.hpp"
#include "exec/slurm_client.hpp"
#include "exec/slurm_files.hpp"
#include "os/stopwatch.hpp"

namespace bld::exec::slurm {

// One submitted job, seen from outside. It passes the job's events on as this run's own. Only the job's last event
// counts as a success: Slurm's word for how it ended never does.
class Watch {
 public:
  enum class Outcome { kOpen, kSucceeded, kFailed, kWithdrawn };

  Watch(builder::Machine& machine, const Package& package, std::string level, Order order);

  // Empty until it has been submitted.
  const std::string& id() const { return id_; }
  void set_id(std::string id) { id_ = std::move(id); }
  const std::string& level() const { return level_; }
  const std::string& package() const { return package_.name; }
  Outcome outcome() const { return outcome_; }
  bool has_started() const;
  // Whether only Slurm's account of its end is still missing.
  bool has_signed_off() const { return signed_off_; }

  // Call before poll(), so that a job seen as ended has written all that it will.
  void set_state(JobState state);
  void poll();
  // For a job that we have cancelled because another failed.
  void withdraw();

 private:
  struct OpenPhase {
    int id;  // in this run
    std::string name;
    os::Stopwatch clock;
  };

  void replay(const Event& event);
  void start_phase(int their_id, const event::PhaseStarted& phase);
  void close_phases(bool ok);
  void report_end();

  builder::Machine& machine_;
  Package package_;
  std::string level_;
  std::string id_;
  Order order_;
  JobState state_;
  Outcome outcome_ = Outcome::kOpen;
  size_t bytes_read_ = 0;
  std::map<int, int> ids_;           // the job's, and this run's
  std::map<int, OpenPhase> phases_;  // by the job's id
  bool signed_off_ = false;
  bool told_failure_ = false;
};

}  // namespace bld::exec::slurm
