#include "plan/shell_pool.hpp"

namespace bld::plan {
namespace {

constexpr int kMostPoolThreads = 8;
// A further thread may need a sandbox of its own, which a few tasks do not pay for.
constexpr size_t kTasksPerThread = 4;

}  // namespace

ShellPool::ShellPool(sandbox::Box box, int jobs, fs::path tracer)
    : box_(std::move(box)),
      tracer_(std::move(tracer)),
      most_threads_(static_cast<size_t>(std::clamp(jobs, 1, kMostPoolThreads))),
      own_(make_shell()) {}

sandbox::Shell ShellPool::make_shell() const { return sandbox::Shell(box_, sandbox::Watch(tracer_, "/")); }

ShellPool::~ShellPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ShellPool::run(size_t count, const Task& task) {
  while (threads_.size() + 1 < std::min(most_threads_, count / kTasksPerThread)) {
    threads_.emplace_back([this] { serve(); });
  }
  {
    const std::lock_guard lock(mutex_);
    task_ = &task;
    count_ = count;
    next_ = 0;
  }
  if (count > 1) changed_.notify_all();
  work(own_);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return running_ == 0; });
  if (!errors_.empty()) std::rethrow_exception(std::exchange(errors_, {}).begin()->second);
}

void ShellPool::serve() {
  sandbox::Shell shell = make_shell();
  while (true) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return closing_ || next_ < count_; });
      if (closing_) return;
    }
    work(shell);
    changed_.notify_all();
  }
}

void ShellPool::work(sandbox::Shell& shell) {
  std::unique_lock lock(mutex_);
  while (next_ < count_) {
    const size_t index = next_++;
    ++running_;
    lock.unlock();
    std::exception_ptr error;
    try {
      (*task_)(index, shell);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --running_;
    if (!error) continue;
    errors_[index] = error;
    next_ = count_;
  }
}

}  // namespace bld::plan
