#include <fmt/format.h>
#include <atomic>
#include <thread>
#include "plan/reading.hpp"

namespace bld::plan {
namespace {

// The clock and chance are in no file, so the files that a command used do not always decide its output. They do for
// nearly all that specs ask: fixed words, passed through programs that know neither.
bool only_filtered_text(const std::string& command, const std::vector<os::Access>& accesses) {
  static const Strings kHarmless =
      words("cut tr sed grep head tail rev basename dirname bash passwd nsswitch.conf ld.so.cache null tty");
  const auto is_harmless = [](const os::Access& access) {
    const std::string name = fs::path(access.path).filename();
    return access.kind != os::Access::Kind::kRead || contains(kHarmless, name) || has_text(name, ".so.") ||
           contains(Strings{"/proc/filesystems", "/proc/mounts", "/proc/self/maps"}, access.path);
  };
  // bash itself has both: in printf's %(...)T, and in variables.
  const bool asks_bash = std::ranges::any_of(words("RANDOM SECONDS EPOCH PID $$ $! %("),
                                             [&](const auto& word) { return has_text(command, word); });
  return !asks_bash && std::ranges::all_of(accesses, is_harmless);
}

}  // namespace

sandbox::Box planning_box(const platform::Platform& platform, const Settings& settings) {
  sandbox::Box box = platform.box();
  for (const fs::path& folder : settings.specs) box.mounts.push_back(sandbox::Mount::read_only(folder));
  return box;
}

std::string ShellWorld::shell(const std::string& written) {
  const std::string command = locate_sources ? locate_sources(written) : written;
  const std::string key = "shell " + command;
  if (const auto known = recall_ != nullptr ? recall_->find(key) : std::nullopt) return answers.emplace_back(*known);
  const os::Result result = shell_.run(command);
  if (result.timed_out) {
    throw Error::usage("this shell command did not end within 60 s, or printed more than 16 MiB");
  }
  // rpm uses the output whatever the status, and specs rely on that.
  if (!result.ok() && !result.err.empty()) {
    say(fmt::format("%({}) ended with status {}: {}", command, result.status, lines(result.err).at(0)));
  }

  if (recall_ != nullptr) {
    const std::vector<os::Access> accesses = shell_.take_accesses();
    // grep ends with 1 where it finds nothing.
    if (result.status <= 1 && result.err.empty() && only_filtered_text(command, accesses))
      recall_->store({{key, result.out}}, accesses, shell_.box());
  }
  return answers.emplace_back(result.out);
}

bool ShellWorld::exists(const std::string& path) {
  if (!specs.empty() && os::is_within(path, specs)) return shell_.run("test -e " + shell_quote(path)).ok();
  tested_paths.push_back(path);
  std::error_code ignored;
  // A relative path would depend on where bld was started.
  const bool in_image = !sandbox::shows_host_path(shell_.box(), "/etc");
  const bool found =
      path.starts_with('/') && (in_image ? shell_.run("test -e " + shell_quote(path)).ok() : fs::exists(path, ignored));
  answers.push_back(fmt::format("{} {}", path, found ? "exists" : "is missing"));
  return found;
}

// The user's own environment reaches no spec: it may hold secrets, and no hash covers it.
std::string ShellWorld::variable(const std::string& name) { return sandbox::base_environment()[name]; }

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
