#pragma once

#include <functional>

#include "trace/shell.hpp"

namespace bld::plan {

// Runs tasks side by side, each thread with a shell of its own that has a trace::Watch on all paths.
class ShellPool {
 public:
  using Task = std::function<void(size_t index, trace::Shell& shell)>;

  ShellPool(sandbox::Box box, int jobs, fs::path tracer)
      : box_(std::move(box)), tracer_(std::move(tracer)), jobs_(jobs), own_(make_shell()) {}

  // Runs the task for each index below `count`. Of several errors, it throws the one with the lowest index.
  void run(size_t count, const Task& task);

 private:
  trace::Shell make_shell() const { return trace::Shell(box_, trace::Watch(tracer_, "/")); }

  sandbox::Box box_;
  fs::path tracer_;
  int jobs_;
  trace::Shell own_;
};

}  // namespace bld::plan
