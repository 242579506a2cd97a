#pragma once

#include <memory>

#include "sandbox/sandbox.hpp"

namespace bld::sandbox {

// Runs many short bash commands in one sandbox, each in a subshell: a fork, where a new sandbox would cost 8 ms.
// The sandbox starts with the first command, and dies with the thread that ran it. For one thread only.
class Shell {
 public:
  explicit Shell(Box box) : box_(std::move(box)) {}

  // A command that outlasts the limit, or prints without end, is killed and counts as timed out.
  os::Result run(const std::string& command, double timeout_seconds = 60);

 private:
  void start();

  Box box_;
  std::string marker_;
  os::Fd commands_;
  os::Fd commands_reader_;
  os::Fd out_;
  os::Fd err_;
  std::unique_ptr<os::Process> process_;
};

}  // namespace bld::sandbox
