#include "os/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <fstream>

#include <sched.h>
#include "base/error.hpp"
#include "os/interrupt.hpp"
#include "os/stopwatch.hpp"

namespace bld::os {
namespace {

std::function<void(const Strings&)> command_observer;

std::vector<char*> c_strings(const Strings& strings) {
  std::vector<char*> pointers;
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Strings assignments(const Environment& env) {
  return mapped(env, [](const auto& variable) { return variable.first + "=" + variable.second; });
}

pid_t spawn(const Command& command, const std::map<int, int>& fds) {
  if (command_observer) command_observer(command.argv);
  Strings argv = command.argv;
  if (!has_text(argv.at(0), "/")) argv[0] = find_program(argv[0]).value_or("");
  const auto cannot_run = [&](int failure) {
    errno = failure;
    return Error::system(fmt::format("cannot run '{}'", command.argv[0])).hint("'bld doctor' lists what is missing");
  };
  if (argv[0].empty()) throw cannot_run(ENOENT);
  // posix_spawn can change the folder only from glibc 2.29 on.
  if (!command.cwd.empty()) argv.insert(argv.begin(), {"/usr/bin/env", "-C", command.cwd, "--"});
  const std::string program = argv[0];
  if (command.cwd.empty()) argv[0] = command.argv[0];

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Copies above every target, so that no dup2 overwrites the source of a later one.
  std::vector<Fd> copies;
  for (const auto& [theirs, ours] : fds) {
    copies.emplace_back(::fcntl(ours, F_DUPFD_CLOEXEC, fds.rbegin()->first + 1));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), theirs);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t defaults;
  sigfillset(&defaults);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  const Strings env = command.env ? assignments(*command.env) : Strings{};
  pid_t pid = -1;
  const int failure = posix_spawn(&pid, program.c_str(), &actions, &attributes, c_strings(argv).data(),
                                  command.env ? c_strings(env).data() : environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) throw cannot_run(failure);
  return pid;
}

// Takes what is there without waiting, and closes the pipe at its end.
void drain(Fd& fd, std::string& into) {
  std::array<char, 65536> buffer;
  while (fd) {
    const ssize_t count = ::read(fd.get(), buffer.data(), buffer.size());
    if (count < 0) return;
    if (count == 0) fd.reset();
    into.append(buffer.data(), static_cast<size_t>(count));
    if (static_cast<size_t>(count) < buffer.size()) return;
  }
}

}  // namespace

Environment current_environment() {
  Environment env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) env.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return env;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::system("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Process::Process(const Command& command) : timeout_seconds_(command.timeout_seconds) {
  throw_if_interrupted();
  std::map<int, int> fds = command.fds;
  std::vector<Fd> child_ends;
  const auto give = [&](int number, Fd fd) {
    fds.emplace(number, fd.get());
    child_ends.push_back(std::move(fd));
  };
  give(0, open_file("/dev/null", O_RDONLY));
  for (const int number : {1, 2}) {
    if (fds.contains(number)) continue;
    if (!command.log.empty()) {
      give(number, open_file(command.log, O_WRONLY | O_CREAT | O_APPEND));
      continue;
    }
    Pipe pipe = make_pipe();
    ::fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
    (number == 1 ? out_ : err_) = std::move(pipe.read);
    give(number, std::move(pipe.write));
  }
  pid_ = spawn(command, fds);
}

Process::~Process() {
  if (pid_ > 0) end();
}

// Leaves the child unreaped: its id must stay taken until the group has been killed.
bool Process::has_exited() const {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int Process::end() {
  ::kill(-pid_, SIGKILL);
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result Process::wait() {
  constexpr long kPidfdOpen = 434;  // the headers of Linux 4.18 lack its name
  const Fd exit_fd(static_cast<int>(::syscall(kPidfdOpen, pid_, 0)));
  const Stopwatch clock;
  Result result;
  while (!has_exited() && interrupt_signal() == 0 && !result.timed_out) {
    std::array<pollfd, 4> watched{
        {{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}, {exit_fd.get(), POLLIN, 0}, {interrupt_fd(), POLLIN, 0}}};
    // Kernels before 5.3 have no pidfd, so there the exit is polled for.
    ::poll(watched.data(), watched.size(), exit_fd ? 100 : 5);
    drain(out_, result.out);
    drain(err_, result.err);
    result.timed_out = timeout_seconds_ > 0 && clock.seconds() > timeout_seconds_;
  }
  result.status = end();
  throw_if_interrupted();
  drain(out_, result.out);
  drain(err_, result.err);
  return result;
}

void observe_commands(std::function<void(const Strings&)> observer) { command_observer = std::move(observer); }

Result run(const Command& command) { return Process(command).wait(); }

std::string run_checked(const Command& command) {
  Result result = run(command);
  if (result.ok()) return std::move(result.out);
  throw Error::failure("'{}' failed with status {}: {}", shell_join(command.argv), result.status,
                       result.timed_out ? "it took too long" : trim(result.err));
}

void replace_process(const Strings& argv, const Environment& env) {
  std::signal(SIGPIPE, SIG_DFL);
  const fs::path program = has_text(argv.at(0), "/") ? fs::path(argv[0]) : find_program(argv[0]).value_or(argv[0]);
  ::execvpe(program.c_str(), c_strings(argv).data(), c_strings(assignments(env)).data());
  throw Error::system(fmt::format("cannot run '{}'", argv[0]));
}

std::uint64_t available_memory() {
  std::uint64_t least = UINT64_MAX;
  std::string line;
  for (std::ifstream info("/proc/meminfo"); std::getline(info, line);) {
    if (line.starts_with("MemAvailable:")) least = std::stoull(words(line).at(1)) * 1024;
  }
  // Each line is ID:CONTROLLERS:PATH. Version 2 names no controller.
  for (std::ifstream groups("/proc/self/cgroup"); std::getline(groups, line);) {
    const Strings fields = split(line, ':');
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const char* name = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    for (fs::path group = fields[2];; group = group.parent_path()) {
      std::uint64_t limit = 0;
      if (std::ifstream(fs::path("/sys/fs/cgroup") / fields[1] / group.relative_path() / name) >> limit) {
        least = std::min(least, limit);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

int available_cpus() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

}  // namespace bld::os
