#include "builder/phases.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "builder/lineage.hpp"
#include "os/interrupt.hpp"
#include "os/stopwatch.hpp"

namespace bld::builder {
namespace {

constexpr size_t kTailLines = 20;
constexpr std::string_view kFailureMark = "bld: failed in ";

}  // namespace

Outcome Phases::run(const std::string& phase, const std::function<void()>& work) {
  return run_logged(
      phase, [&] { return work(), Outcome(); }, false);
}

void Phases::note(const std::string& text, bool warning) { events_.emit(event::Note{package_, level_, warning, text}); }

std::function<void(const std::string&)> Phases::on_wait() {
  return [this](const std::string& holder) { note(fmt::format("waiting for {}, which is building it", holder)); };
}

Outcome Phases::run_logged(const std::string& phase, const std::function<Outcome()>& work, bool show_tail) {
  os::throw_if_interrupted();
  const int id = events_.emit(event::PhaseStarted{package_, level_, phase});
  const os::Stopwatch clock;
  std::optional<Error> error;
  Outcome outcome;
  try {
    outcome = work();
  } catch (const Error& thrown) {
    error = thrown;
  } catch (const std::system_error& thrown) {
    error = Error::failure(thrown.what());
  }
  seconds_[phase] += clock.seconds();
  events_.emit(event::PhaseFinished{!error, clock.seconds()}, id);
  if (!error) return outcome;

  std::string message = error->render();
  if (message.starts_with("error: ")) message.erase(0, message.find(' ') + 1);
  events_.emit(event::Failed{package_, level_, phase, message, log_, show_tail ? os::tail(log_, kTailLines) : Strings{},
                             has_shell_, error->kind() == Error::Kind::kUsage},
               id);
  if (!log_.empty()) mark_log_as_failed(log_, message, phase);
  return {Outcome::kFailed};
}

void mark_log_as_failed(const fs::path& log, const std::string& message, const std::string& phase) {
  // The disk may be full, and the event has told it all.
  if_possible([&] { os::append_file(log, fmt::format("\n{}{}{}\n", message, kFailureMark, phase)); });
}

bool log_shows_failure(const fs::path& log) {
  const Strings last = os::tail(log, 1);
  return !last.empty() && last.front().starts_with(kFailureMark);
}

std::string list_findings(const AuditReport& report, Finding::Severity severity) {
  constexpr int kFindingsShown = 10;
  Strings shown;
  for (const Finding& finding : report.findings) {
    if (finding.severity == severity && std::ssize(shown) < kFindingsShown) shown.push_back(describe(finding));
  }
  if (report.count(severity) > kFindingsShown) {
    shown.push_back(fmt::format("and {} more in the log", report.count(severity) - kFindingsShown));
  }
  return join(shown, "\n");
}

void report_variant(Phases& phases, const Artifact& artifact) {
  std::string text;
  for (const Finding& finding : artifact.audit.findings) text += "bld: audit: " + describe(finding) + "\n";
  if (!phases.log().empty()) os::append_file(phases.log(), text);
  phases.events().emit(ready_event(phases.package(), artifact));
}

void require_clean(Phases& phases, const Artifact& artifact) {
  if (artifact.audit.passed()) return;
  report_variant(phases, artifact);
  throw Error::failure(list_findings(artifact.audit, Finding::Severity::kError));
}

}  // namespace bld::builder
