#include "app/event_log.hpp"

#include <fmt/format.h>

#include <array>
#include <ctime>

namespace bld::app {

void EventLog::add(const Event& event) {
  held_.push_back(event);
  if (file_.empty()) {
    if (event.as<event::PhaseStarted>() == nullptr) return;
    const auto start = static_cast<std::time_t>(held_.front().time);
    std::tm parts{};
    std::array<char, 32> stamp{};
    std::strftime(stamp.data(), stamp.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&start, &parts));
    file_ = folder_ / fmt::format("{}-{}.jsonl", stamp.data(), ::getpid());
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
