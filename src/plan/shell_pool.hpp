#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "sandbox/shell.hpp"

namespace bld::plan {

// Threads that each keep a shell, since a shell's sandbox lives only as long as its thread. The caller is one of them.
class ShellPool {
 public:
  using Task = std::function<void(size_t index, sandbox::Shell& shell)>;

  // The shells have a sandbox::Watch on all paths.
  ShellPool(sandbox::Box box, int jobs, fs::path tracer);
  ShellPool(const ShellPool&) = delete;
  ShellPool& operator=(const ShellPool&) = delete;
  ~ShellPool();

  // Runs the task for each index below `count`. Of several errors, it throws the one with the lowest index.
  void run(size_t count, const Task& task);

 private:
  sandbox::Shell make_shell() const;
  void serve();
  void work(sandbox::Shell& shell);

  sandbox::Box box_;
  fs::path tracer_;
  size_t most_threads_;
  sandbox::Shell own_;
  std::vector<std::thread> threads_;

  std::mutex mutex_;
  std::condition_variable changed_;
  const Task* task_ = nullptr;
  size_t count_ = 0;
  size_t next_ = 0;
  size_t running_ = 0;
  bool closing_ = false;
  std::map<size_t, std::exception_ptr> errors_;
};

}  // namespace bld::plan
