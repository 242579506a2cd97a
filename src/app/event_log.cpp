#include "app/event_log.hpp"

#include <fmt/chrono.h>

namespace bld::app {

void EventLog::add(const Event& event) {
  held_.push_back(event);
  if (file_.empty()) {
    if (event.as<event::PhaseStarted>() == nullptr) return;
    const auto start = static_cast<std::time_t>(held_.front().time);
    file_ = folder_ / fmt::format("{:%Y%m%dT%H%M%SZ}-{}.jsonl", fmt::gmtime(start), ::getpid());
  }
  std::string text;
  for (const Event& next : held_) text += write_event(next);
  held_.clear();
  try {
    os::append_file(file_, text);
  } catch (const std::exception&) {
    // On a full disk, the build's own failure is the one to report.
  }
}

}  // namespace bld::app
