#pragma once

#include <functional>
#include <mutex>
#include <variant>

#include "model/audit.hpp"

namespace bld {
namespace event {

struct RunStarted {
  Strings targets;
  std::string root;
  int jobs = 0;
};

// What will happen to a variant, and why.
struct Decided {
  std::string package;
  std::string version;
  std::string hash;
  std::string level;
  std::string action;
  std::string reason;
  std::string not_restamped;  // why an earlier build could not serve
};

// `level` is empty for work that the variants share.
struct PhaseStarted {
  std::string package;
  std::string level;
  std::string phase;
};

// Its parent is the PhaseStarted.
struct PhaseFinished {
  bool ok = false;
  double seconds = 0;
};

struct Note {
  std::string package;
  std::string level;
  bool warning = false;
  std::string text;
};

struct Failed {
  std::string package;
  std::string level;
  std::string phase;
  std::string message;
  std::string log;  // empty if there is none
  Strings tail;
  bool has_shell = false;  // `bld shell` can enter it
  bool bad_input = false;  // the spec or the settings are at fault
};

// The check of the finding that says why a variant has no files: its build needs a CPU of its level.
constexpr const char* kNeedsMachine = "machine";

// A variant has been audited and checked, in this run or an earlier one.
struct VariantReady {
  std::string package;
  std::string level;
  AuditReport audit;
  std::string check;
  std::uint64_t size = 0;
  double seconds = 0;

  bool needs_machine() const { return std::ranges::count(audit.findings, kNeedsMachine, &Finding::check) > 0; }
};

struct Installed {
  std::string package;
  std::string prefix;
  std::string target;   // how to name it on the command line
  std::string example;  // a command of the package to try; may be empty
};

struct RunFinished {
  bool ok = false;
  bool interrupted = false;
};

}  // namespace event

struct Event {
  using Body = std::variant<event::RunStarted, event::Decided, event::PhaseStarted, event::PhaseFinished, event::Note,
                            event::Failed, event::VariantReady, event::Installed, event::RunFinished>;

  int id = 0;
  int parent = 0;   // 0: the run
  double time = 0;  // seconds since 1970
  Body body;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&body);
  }
};

// One line of JSON, with its newline.
std::string write_event(const Event& event);
// Passes over a torn last line, and kinds that it does not know.
std::vector<Event> read_events(std::string_view text, const std::string& origin);

// The one stream that every stage reports to. Listeners are called one at a time, in the order of the ids.
class EventStream {
 public:
  void listen(std::function<void(const Event&)> listener) { listeners_.push_back(std::move(listener)); }
  // Returns the event's id.
  int emit(Event::Body body, int parent = 0);

 private:
  std::mutex mutex_;
  int last_id_ = 0;
  std::vector<std::function<void(const Event&)>> listeners_;
};

}  // namespace bld
