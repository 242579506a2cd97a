#pragma once

#include "model/event.hpp"
#include "os/files.hpp"

namespace bld::app {

// Saves a run's events as JSON lines, in a file named by its start. A run with nothing to do leaves none.
class EventLog {
 public:
  explicit EventLog(fs::path folder) : folder_(std::move(folder)) {}

  void add(const Event& event);

 private:
  fs::path folder_;
  fs::path file_;
  std::vector<Event> held_;
};

}  // namespace bld::app
