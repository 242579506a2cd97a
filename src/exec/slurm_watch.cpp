#include "exec/slurm_watch.hpp"

#include <fmt/format.h>

#include "builder/phases.hpp"
#include "builder/workspace.hpp"

namespace bld::exec::slurm {
namespace {

// The wait before the job's first event, as a phase. No event of the job has this id.
constexpr int kQueuePhase = -1;

}  // namespace

Watch::Watch(builder::Machine& machine, const Package& package, std::string level, Order order)
    : machine_(machine),
      package_{.name = package.name, .hash = package.hash},
      level_(std::move(level)),
      order_(std::move(order)) {}

bool Watch::has_started() const {
  // The files of a job that succeeded may be gone.
  return bytes_read_ > 0 || !os::read_file(order_.events_file(level_)).empty();
}

void Watch::set_state(JobState state) {
  static const Strings kOrdinary = words("None Priority Resources Dependency DependencyNeverSatisfied");
  if (state.state == "PENDING" && state.reason != state_.reason && !contains(kOrdinary, state.reason)) {
    machine_.events.emit(event::Note{package_.name, level_, false, fmt::format("job {} waits: {}", id_, state.reason)});
  }
  state_ = std::move(state);
}

void Watch::start_phase(int their_id, const event::PhaseStarted& phase) {
  ids_[their_id] = machine_.events.emit(phase);
  phases_.emplace(their_id, OpenPhase{ids_[their_id], phase.phase});
}

void Watch::close_phases(bool ok) {
  for (const auto& [their_id, phase] : phases_) {
    machine_.events.emit(event::PhaseFinished{ok, phase.clock.seconds()}, phase.id);
  }
  phases_.clear();
}

void Watch::replay(const Event& event) {
  if (phases_.contains(kQueuePhase)) close_phases(true);
  if (const auto* finished = event.as<event::RunFinished>()) {
    signed_off_ = true;
    if (finished->ok) outcome_ = Outcome::kSucceeded;
  } else if (const auto* started = event.as<event::PhaseStarted>()) {
    start_phase(event.id, *started);
  } else {
    if (event.as<event::PhaseFinished>() != nullptr) phases_.erase(event.parent);
    told_failure_ |= event.as<event::Failed>() != nullptr;
    machine_.events.emit(event.body, ids_.contains(event.parent) ? ids_.at(event.parent) : 0);
  }
}

void Watch::poll() {
  if (outcome_ != Outcome::kOpen) return;
  if (ids_.empty()) start_phase(kQueuePhase, {package_.name, level_, "queue"});
  const fs::path file = order_.events_file(level_);
  const std::string text = os::read_file(file);
  const std::string_view fresh = std::string_view(text).substr(std::min(bytes_read_, text.size()));
  // NFS can show zeros where another host's bytes have yet to arrive.
  const std::string_view whole = fresh.substr(0, fresh.substr(0, fresh.find('\0')).rfind('\n') + 1);
  bytes_read_ += whole.size();
  for (const Event& event : read_events(whole, file)) replay(event);
  if (outcome_ != Outcome::kOpen || !state_.has_ended()) return;
  outcome_ = Outcome::kFailed;
  report_end();
  close_phases(false);
}

void Watch::report_end() {
  constexpr size_t kLinesShown = 20;
  std::string message = state_.state == "LOST"
                            ? fmt::format("Slurm no longer knows job {}, which had not finished", id_)
                            : fmt::format("Slurm job {} ended as {}", id_, state_.state);
  if (told_failure_) {
    if (state_.state != "FAILED") machine_.events.emit(event::Note{package_.name, level_, true, message});
    return;
  }
  const fs::path work = machine_.store.work_folder(package_.name);
  const fs::path output = order_.output_file(level_);
  look_afresh(machine_.store.root(), work / level_);
  look_afresh(machine_.store.root(), output.parent_path());
  const bool cut_short = !signed_off_ || state_.state != "FAILED";
  const bool has_log = cut_short && os::is_present(builder::log_link(work, level_));
  const fs::path log = has_log ? builder::log_file(machine_.store, package_, level_) : output;
  if (!os::is_present(output) && state_.state == "FAILED") {
    message += "\nhint: it left no output; each node must see the root at the same path, and be able to write to it";
  } else {
    message += "\nhint: the same command goes on from here";
  }
  const std::string phase = phases_.empty() ? "job" : phases_.rbegin()->second.name;
  machine_.events.emit(event::Failed{package_.name, level_, phase, message + "\n", os::is_present(log) ? log : "",
                                     os::tail(log, kLinesShown), os::is_present(builder::shell_script(work, level_))},
                       phases_.empty() ? 0 : phases_.rbegin()->second.id);
  if (has_log) builder::mark_log_as_failed(log, message + "\n", phase);
}

void Watch::withdraw() {
  outcome_ = Outcome::kWithdrawn;
  close_phases(false);
}

}  // namespace bld::exec::slurm
