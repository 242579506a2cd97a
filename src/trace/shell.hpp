#pragma once

#include <memory>
#include <optional>

#include "sandbox/sandbox.hpp"
#include "trace/watch.hpp"

namespace bld::trace {

// Runs many short bash commands in one sandbox, each in a subshell: a fork, where a new sandbox would cost 8 ms.
// The sandbox starts with the first command, and dies with the thread that ran it. For one thread only.
class Shell {
 public:
  explicit Shell(sandbox::Box box, std::optional<Watch> watch = {}) : box_(std::move(box)), watch_(std::move(watch)) {}

  // A command that outlasts the limit, or prints without end, is killed and counts as timed out.
  os::Result run(const std::string& command, double timeout_seconds = 60);
  const sandbox::Box& box() const { return box_; }
  // As Watch::take; nothing without a watch.
  std::vector<os::Access> take_accesses() { return watch_ ? watch_->take() : std::vector<os::Access>(); }

 private:
  void start();

  sandbox::Box box_;
  std::optional<Watch> watch_;
  std::string marker_;
  os::Fd commands_;
  os::Fd commands_reader_;
  os::Fd out_;
  os::Fd err_;
  std::unique_ptr<os::Process> process_;
};

}  // namespace bld::trace
