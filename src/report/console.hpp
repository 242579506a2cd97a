#pragma once

#include <condition_variable>
#include <map>
#include <set>
#include <thread>

#include "model/event.hpp"
#include "os/stopwatch.hpp"

namespace bld::report {

// Progress on stderr: a status that is redrawn on a terminal, plain lines in a pipe.
class Console {
 public:
  // `invocation` is how this user starts bld, for the commands that we suggest.
  explicit Console(std::string invocation, size_t steps = 0);
  // For work that is no build, and has that many steps.
  explicit Console(size_t steps) : Console("bld", steps) {}
  ~Console();

  void show(const Event& event);

  // One of those steps, which is shown as running while this object lives. Threads may take steps side by side.
  class Step {
   public:
    Step(Console& console, const event::PhaseStarted& phase);
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step();

   private:
    Console& console_;
    int id_ = 0;
  };

 private:
  struct Running {
    event::PhaseStarted phase;
    os::Stopwatch clock;
  };

  std::string update(const Event& event);
  std::string describe_failure(const event::Failed& failed) const;
  std::string coloured(std::string_view code, std::string_view text) const;
  std::string status() const;
  void print(const std::string& text);

  std::string invocation_;
  bool live_;
  bool colour_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  std::map<int, Running> running_;
  std::set<std::pair<std::string, std::string>> pending_;  // package and level
  std::set<std::string> building_;
  size_t done_ = 0;  // variants that are built, and steps that have ended
  size_t steps_;
  int steps_begun_ = 0;
  long status_lines_ = 0;
  std::jthread ticker_;
};

}  // namespace bld::report
