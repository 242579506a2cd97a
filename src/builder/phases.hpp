#pragma once

#include <map>

#include "model/event.hpp"
#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::builder {

// How a step of a build has ended. A failure has been reported, and the last three are left to a retry.
struct Outcome {
  enum Kind { kDone, kFailed, kOutOfMemory, kWantsPtrace, kIllegalInstruction };
  Kind kind = kDone;

  bool ok() const { return kind == kDone; }
};

// Runs the phases of a variant, or with no level those of a whole package: it times them, and turns an error
// into an event.
class Phases {
 public:
  Phases(EventStream& events, std::string package, std::string level = {}, fs::path log = {})
      : events_(events), package_(std::move(package)), level_(std::move(level)), log_(std::move(log)) {}

  // An error of `work` is the phase's failure. Only os::Interrupted passes through.
  Outcome run(const std::string& phase, const std::function<void()>& work);
  // For a phase that writes to the log: its failure shows the log's end.
  Outcome run_logged(const std::string& phase, const std::function<Outcome()>& work, bool show_tail = true);
  // For a package's lock: notes who holds it.
  std::function<void(const std::string&)> on_wait();
  void note(const std::string& text, bool warning = false);
  // From here on a failure can be entered with `bld shell`.
  void offer_shell() { has_shell_ = true; }

  EventStream& events() const { return events_; }
  const std::string& package() const { return package_; }
  const fs::path& log() const { return log_; }
  const std::map<std::string, double>& seconds() const { return seconds_; }

 private:
  EventStream& events_;
  std::string package_;
  std::string level_;
  fs::path log_;
  bool has_shell_ = false;
  std::map<std::string, double> seconds_;
};

void mark_log_as_failed(const fs::path& log, const std::string& message, const std::string& phase);
// Whether the build that wrote this log failed.
bool log_shows_failure(const fs::path& log);

// Tells an artifact's findings to the log, if there is one, and to the events.
void report_variant(Phases& phases, const Artifact& artifact);
// If its audit has found an error: reports the variant, and throws.
void require_clean(Phases& phases, const Artifact& artifact);
// The first few of that severity, one in each line.
std::string list_findings(const AuditReport& report, Finding::Severity severity);

}  // namespace bld::builder
