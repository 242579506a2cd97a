#pragma once

#include <sys/types.h>

#include <functional>
#include <map>

#include "os/files.hpp"

namespace bld::os {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

struct Command {
  Strings argv;                    // argv[0] is looked up in our own PATH
  std::optional<Environment> env;  // ours if absent
  fs::path cwd;                    // ours if empty
  fs::path log;                    // if set, stdout and stderr are appended there, not captured
  std::map<int, int> fds;          // the child's descriptor -> ours; may replace 0, 1 and 2
  double timeout_seconds = 0;      // 0: none
};

struct Result {
  int status = 0;  // the exit status, or 128 + the signal
  bool timed_out = false;
  std::string out;
  std::string err;

  bool ok() const { return status == 0; }
};

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

// A child in a session of its own. When it ends, or this object does, so does its whole process group.
class Process {
 public:
  explicit Process(const Command& command);
  ~Process();

  // Throws Interrupted, after ending the child, if the run is told to stop.
  Result wait();

 private:
  bool has_exited() const;
  int end();

  pid_t pid_ = -1;
  double timeout_seconds_;
  Fd out_;
  Fd err_;
};

// Shows each command to `observer` before it starts. Call it before there are threads.
void observe_commands(std::function<void(const Strings&)> observer);

// Standard input is /dev/null. Throws if the program cannot be started; its own failure is a value.
Result run(const Command& command);
// Returns stdout. A failure throws, with the program's stderr.
std::string run_checked(const Command& command);
// Becomes the program.
[[noreturn]] void replace_process(const Strings& argv, const Environment& env);

// The processors that this process may use.
int available_cpus();
// In bytes: what the machine has free, or the limit of our control group if that is less.
std::uint64_t available_memory();

}  // namespace bld::os
