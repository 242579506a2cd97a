#include "model/event.hpp"

#include <array>
#include <chrono>
#include <nlohmann/json.hpp>

#include "base/secrets.hpp"

namespace bld {
namespace event {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunStarted, targets, root, jobs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Decided, package, version, hash, level, action, reason, not_restamped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PhaseStarted, package, level, phase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PhaseFinished, ok, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Note, package, level, warning, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Failed, package, level, phase, message, log, tail, has_shell, bad_input)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(VariantReady, package, level, audit, check, size, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Installed, package, prefix, target, example)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunFinished, ok, interrupted)

}  // namespace event
namespace {

constexpr int kEventFormat = 1;
// In the order of Event::Body.
constexpr std::array<std::string_view, std::variant_size_v<Event::Body>> kEventKinds{
    "run_started", "decided",       "phase_started", "phase_finished", "note",
    "failed",      "variant_ready", "installed",     "run_finished"};

template <size_t kIndex = 0>
bool read_event_body(const Json& json, const std::string& kind, Event::Body& body) {
  if constexpr (kIndex == kEventKinds.size()) {
    return false;
  } else {
    if (kind != kEventKinds[kIndex]) return read_event_body<kIndex + 1>(json, kind, body);
    json.get_to(body.emplace<kIndex>());
    return true;
  }
}

}  // namespace

std::string write_event(const Event& event) {
  Json json = std::visit([](const auto& body) { return Json(body); }, event.body);
  json["format"] = kEventFormat;
  json["event"] = kEventKinds.at(event.body.index());
  json["id"] = event.id;
  json["parent"] = event.parent;
  json["time"] = event.time;
  return dump_json(std::move(json), -1);
}

std::vector<Event> read_events(std::string_view text, const std::string& origin) {
  std::vector<Event> events;
  // A last line without its newline is torn, unless it is whole.
  const size_t last = text.rfind('\n') + 1;
  for (const auto& line : lines(Json::accept(text.substr(last)) ? text : text.substr(0, last))) {
    if (trim(line).empty()) continue;
    const Json json = parse_stored_json(line, origin, kEventFormat);
    Event event{json.value("id", 0), json.value("parent", 0), json.value("time", 0.0)};
    if (read_event_body(json, json.value("event", ""), event.body)) events.push_back(std::move(event));
  }
  return events;
}

int EventStream::emit(Event::Body body, int parent) {
  const auto hide = [](std::string& text) { text = without_secrets(text); };
  if (auto* note = std::get_if<event::Note>(&body)) hide(note->text);
  if (auto* failed = std::get_if<event::Failed>(&body)) {
    hide(failed->message);
    std::ranges::for_each(failed->tail, hide);
  }
  const std::lock_guard lock(mutex_);
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const Event event{++last_id_, parent, now.count(), std::move(body)};
  for (const auto& listener : listeners_) listener(event);
  return event.id;
}

}  // namespace bld
