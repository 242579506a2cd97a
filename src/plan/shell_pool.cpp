#include "plan/shell_pool.hpp"

#include <atomic>
#include <thread>

namespace bld::plan {

void ShellPool::run(size_t count, const Task& task) {
  constexpr int kMostThreads = 8;
  // A further thread may need a sandbox of its own, which a few tasks do not pay for.
  constexpr size_t kTasksPerThread = 4;
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> errors(count);
  const auto work = [&](trace::Shell& shell) {
    for (size_t index = next++; index < count; index = next++) {
      try {
        task(index, shell);
      } catch (...) {
        errors[index] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::jthread> threads;
  while (std::ssize(threads) + 1 < std::min(jobs_, kMostThreads) && threads.size() + 1 < count / kTasksPerThread) {
    threads.emplace_back([&] {
      trace::Shell shell = make_shell();
      work(shell);
    });
  }
  work(own_);
  threads.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace bld::plan
