// Runs a whole process tree on an emulated CPU. An exec leaves qemu, so the observer stops each new program before its
// first instruction, and makes it start qemu in its place. By then the kernel has found the file and read any #! line.
// That needs no privileges, and works on the kernels of old clusters, which have no binfmt_misc for a user.
//
// It lies in a folder with `qemu`, `cpu` (the model), `cpuinfo`, `trap.so` and an empty `traps`. With a file
// `foreign` there, the programs are another machine's, and the kernel has already started a qemu for each of them.
//   FOLDER/emulator --enter PROGRAM [ARG...]   runs the program
//   FOLDER/emulator PATH ARGV0 [ARG...]        is what each program is then replaced with
// It leaves there `accesses`, as the observer reports them, and `crashes`: for each process that has met an illegal
// instruction and failed, its id, its program, and the program that has got over its death, each ended by a NUL.

#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <utility>

#include "trace/quiet_calls.hpp"
#include "trace/tracer.hpp"

namespace {

using bld::trace::copy_registers;
using bld::trace::link_target;
using bld::trace::quiet_call;
using Address = unsigned long long;

constexpr int kCannotRun = 127;

// Puts the text into the unused stack below `top`, and returns its address.
Address push_text(pid_t pid, Address top, const std::string& text) {
  constexpr Address kRedZone = 256;
  const Address at = (top - kRedZone - text.size()) / sizeof(Address) * sizeof(Address);
  for (size_t done = 0; done <= text.size(); done += sizeof(Address)) {
    Address word = 0;
    text.copy(reinterpret_cast<char*>(&word), sizeof word, done);
    quiet_call(SYS_ptrace, PTRACE_POKEDATA, pid, at + done, word);
  }
  return at;
}

class Supervisor {
 public:
  explicit Supervisor(std::string folder) : folder_(std::move(folder)) {}

  int run(char** argv) {
    const int status =
        bld::trace::run_traced([&] { ::execv(argv[0], argv); },
                               {bld::trace::Tracing::Subject::kSection, [&](const auto& access) { see(access); },
                                [&](pid_t pid, int event) { step_in(pid, event); }});
    std::ofstream crashes(folder_ + "/crashes");
    for (const Death& death : deaths_) {
      // A program may try an instruction in a handler or in a child, and then do without it.
      if (status == 0 && !death.is_plain) continue;
      crashes << death.pid << '\0' << death.process.program << '\0' << (status == 0 ? death.process.parent : "")
              << '\0';
    }
    std::ofstream accesses(folder_ + "/accesses");
    for (const std::string& access : seen_) accesses << access;
    return status;
  }

 private:
  struct Process {
    std::string program;  // empty in a thread, and in a child that has started none
    std::string parent;   // the program that has started it
  };
  struct Death {
    pid_t pid;
    Process process;
    bool is_plain;  // the signal itself has ended a whole program
  };

  void see(const bld::os::Access& access) {
    opens_cpuinfo_ = access.kind == bld::os::Access::Kind::kRead && access.path == "/proc/cpuinfo";
    seen_.insert(bld::os::encode(access));
  }

  void step_in(pid_t pid, int status) {
    if (!WIFSTOPPED(status)) return note_end(pid, status);
    const bool has_started = status >> 16 == PTRACE_EVENT_EXEC;
    if (!std::exchange(opens_cpuinfo_, false) && !has_started) return;
    bld::isa::Thread thread;
    if (!copy_registers(PTRACE_GETREGSET, pid, thread) || !thread.is_64_bit()) return;
    if (has_started) {
      replace_program(pid, thread);
    } else if (thread.call() == SYS_openat) {
      // qemu makes every open this way, and would show the host's file.
      thread.argument(1) = push_text(pid, thread.stack(), folder_ + "/cpuinfo");
    }
    copy_registers(PTRACE_SETREGSET, pid, thread);
  }

  // The stack holds argc, argv and the environment. With the program's path in place of argc, it holds our arguments.
  void replace_program(pid_t pid, bld::isa::Thread& thread) {
    constexpr Address kWord = sizeof(Address);
    const std::string process = "/proc/" + std::to_string(pid);
    std::string program = link_target(process + "/exe");
    if (program == folder_ + "/emulator" || program == folder_ + "/qemu") return;
    Address slot = thread.stack();
    if (is_foreign_) {
      // Besides qemu, only bld's own programs run here. qemu gets the path, and then argv[0] if the kernel says so.
      if (program.find("/qemu-", program.rfind('/')) == std::string::npos) return;
      std::ifstream words(process + "/cmdline");
      for (int word = 0; word < 2; ++word) std::getline(words, program, '\0');
      if (!program.starts_with('/')) program = link_target(process + "/cwd") + "/" + program;
      slot += (bld::trace::told_at_start(pid, AT_FLAGS) & 1U) != 0 ? 2 * kWord : kWord;
    }
    processes_[pid] = {program, program_of(parent_of(pid))};
    Address count = 0;
    quiet_call(SYS_ptrace, PTRACE_PEEKDATA, pid, thread.stack(), &count);
    const Address path = push_text(pid, thread.stack(), program);
    const Address self = push_text(pid, path, folder_ + "/emulator");
    thread.argument(1) = slot - kWord;
    thread.argument(2) = thread.stack() + (count + 2) * kWord;
    for (const auto& [at, word] :
         {std::pair(slot - kWord, self), {slot, path}, {thread.place(), thread.prepare_execve(self)}})
      quiet_call(SYS_ptrace, PTRACE_POKEDATA, pid, at, word);
  }

  static pid_t parent_of(pid_t pid) {
    std::string line;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line, '\0');
    const size_t name_end = line.rfind(") ");
    return name_end == std::string::npos ? 0 : std::atoi(line.c_str() + name_end + sizeof(") S"));
  }

  std::string program_of(pid_t pid) const { return processes_.contains(pid) ? processes_.at(pid).program : ""; }

  void note_end(pid_t pid, int status) {
    const bool by_signal = WIFSIGNALED(status) && WTERMSIG(status) == SIGILL;
    const Process process = processes_.contains(pid) ? processes_.extract(pid).mapped() : Process();
    struct stat trap {};
    if (by_signal || (status != 0 && bld::trace::quiet_stat(folder_ + "/traps/" + std::to_string(pid), trap)))
      deaths_.push_back({pid, process, by_signal && !process.program.empty()});
  }

  const std::string folder_;
  const bool is_foreign_ = ::access((folder_ + "/foreign").c_str(), F_OK) == 0;
  std::set<std::string> seen_;
  bool opens_cpuinfo_ = false;  // the call that has stopped just now does
  std::map<pid_t, Process> processes_;
  std::vector<Death> deaths_;
};

// All is on the command line, since a script may clear the environment.
std::vector<std::string> qemu_command(const std::string& folder, char** words) {
  std::string cpu;
  std::ifstream(folder + "/cpu") >> cpu;
  std::vector<std::string> command{
      folder + "/qemu", "-cpu", cpu, "-0", words[1], "-E", "BLD_TRAPS=" + folder + "/traps"};
  // These are for the program, and must not reach qemu itself. It cuts a value at commas.
  for (const std::string name : {"LD_PRELOAD", "LD_LIBRARY_PATH"}) {
    const char* given = std::getenv(name.c_str());
    std::string value = given != nullptr ? given : "";
    if (name == "LD_PRELOAD" && value.find("/trap.so") == std::string::npos)
      value += (value.empty() ? "" : ":") + folder + "/trap.so";
    if (value.empty() || value.find(',') != std::string::npos) continue;
    command.insert(command.end(), {"-E", std::string(name).append("=").append(value)});
    ::unsetenv(name.c_str());
  }
  command.insert(command.end(), {"--", words[0]});
  for (words += 2; *words != nullptr; ++words) command.emplace_back(*words);
  return command;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string self = link_target("/proc/self/exe");
  if (argc < 3) return kCannotRun;
  const std::string folder = self.substr(0, self.rfind('/'));
  if (std::string_view(argv[1]) == "--enter") bld::trace::end_like(Supervisor(folder).run(argv + 2));
  std::vector<std::string> command = qemu_command(folder, argv + 1);
  std::vector<char*> pointers(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) pointers[i] = command[i].data();
  ::execv(pointers[0], pointers.data());
  std::perror(pointers[0]);
  return kCannotRun;
}
