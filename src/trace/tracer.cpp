// A seccomp filter stops a program only at the system calls that name a path, and ptrace reads the name. Both work
// without privileges and on the kernels of old clusters, and no static program or raw system call gets past them.
// seccomp's own notification would leave ptrace to the build, but it needs Linux 5.5 and makes stat() fail with EINTR.
#include "trace/tracer.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <unordered_set>

#include "os/fd.hpp"
#include "trace/path_walker.hpp"
#include "trace/quiet_calls.hpp"
#include "trace/shared_cpu.hpp"

namespace bld::trace {
namespace {

using Kind = os::Access::Kind;
using Subject = Tracing::Subject;
using Address = unsigned long long;

// Which arguments of a system call hold what. kNone means that it has no such argument.
constexpr int kNone = -1;
struct PathCall {
  unsigned number;
  Kind kind;
  int folder = kNone;
  int path = kNone;
  int flags = kNone;             // of open()
  bool only_in_scripts = false;  // a compiler makes it to spell a path, or to clear up
};
// Older headers lack these.
constexpr unsigned kIoUringSetup = 425;
constexpr unsigned kOpenat2 = 437;
constexpr unsigned kFaccessat2 = 439;
constexpr auto kPathCalls = std::to_array<PathCall>({
    {SYS_openat, Kind::kRead, 0, 1, 2},
    {kOpenat2, Kind::kRead, 0, 1, 2},
    {SYS_execve, Kind::kRead, kNone, 0},
    {SYS_execveat, Kind::kRead, 0, 1},
    {SYS_newfstatat, Kind::kProbe, 0, 1},
    {SYS_statx, Kind::kProbe, 0, 1},
    {SYS_faccessat, Kind::kProbe, 0, 1},
    {kFaccessat2, Kind::kProbe, 0, 1},
    {SYS_chdir, Kind::kProbe, kNone, 0},
    {SYS_getdents64, Kind::kList, 0},
    {SYS_renameat, Kind::kWrite, 2, 3},
    {SYS_renameat2, Kind::kWrite, 2, 3},
    {SYS_linkat, Kind::kRead, 0, 1},
    {SYS_readlinkat, Kind::kProbe, 0, 1, kNone, true},
    {SYS_unlinkat, Kind::kWrite, 0, 1, kNone, true},
// Newer machines have only the calls that take a folder.
#ifdef SYS_open
    {SYS_open, Kind::kRead, kNone, 0, 1},
    {SYS_creat, Kind::kWrite, kNone, 0},
    {SYS_stat, Kind::kProbe, kNone, 0},
    {SYS_lstat, Kind::kProbe, kNone, 0},
    {SYS_access, Kind::kProbe, kNone, 0},
    {SYS_getdents, Kind::kList, 0},
    {SYS_rename, Kind::kWrite, kNone, 1},
    {SYS_link, Kind::kRead, kNone, 0},
    {SYS_readlink, Kind::kProbe, kNone, 0, kNone, true},
    {SYS_unlink, Kind::kWrite, kNone, 0, kNone, true},
#endif
    // After these, a program can open files unseen, or its paths mean something else than ours.
    {kIoUringSetup, Kind::kUnknown},
    {SYS_chroot, Kind::kUnknown},
    {SYS_pivot_root, Kind::kUnknown},
    // LeakSanitizer stops its threads with ptrace, from a clone that no tracer may follow.
    {SYS_ptrace, Kind::kTraces},
    {SYS_clone, Kind::kTraces},
});

// gcc calls readlink() thousands of times to spell its headers' paths, and a compiler cannot shed the filter of its
// section. But a filter sees the address of a call. So compilers get the kernel's old memory layout, whose libraries
// lie in a range of their own, and readlink() passes from there. These are the upper halves of that range's ends.
constexpr unsigned kOldLayoutStart = 0x2a00;
constexpr unsigned kOldLayoutEnd = 0x4000;

bool has_old_layout() {
  const auto address = reinterpret_cast<Address>(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return address >> 32U >= kOldLayoutStart && address >> 32U < kOldLayoutEnd;
}

bool install_filter(Subject subject) {
  constexpr unsigned long kAskOnly = 0xffff'ffff;
  if (subject == Subject::kCompiler) ::personality(static_cast<unsigned>(::personality(kAskOnly)) | ADDR_COMPAT_LAYOUT);
  const auto load = [](size_t offset) { return sock_filter BPF_STMT(BPF_LD | BPF_W | BPF_ABS, unsigned(offset)); };
  const auto argument = [](size_t number) { return offsetof(seccomp_data, args) + 8 * number; };
  const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  std::vector<sock_filter> filter{
      load(offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, isa::Thread::kAuditArch, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
      load(offsetof(seccomp_data, nr)),
  };
  std::vector<size_t> stops;  // the jumps that lead to the end
  const auto stop_if = [&](unsigned short test, unsigned value) {
    stops.push_back(filter.size());
    filter.push_back(BPF_JUMP(static_cast<unsigned short>(BPF_JMP | test | BPF_K), value, 0, 0));
  };
  // The x32 interface has the 64-bit architecture's mark, and the same calls under numbers with this bit.
  constexpr unsigned kX32Bit = 0x4000'0000;
  stop_if(BPF_JSET, kX32Bit);
  stop_if(BPF_JEQ, isa::Thread::kLastCallOfLoader);
  for (const PathCall& call : kPathCalls) {
    if (subject == Subject::kCompiler && call.only_in_scripts) continue;
    if (call.number == SYS_clone) {
      filter.insert(filter.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 3), load(argument(0))});
      stop_if(BPF_JSET, CLONE_UNTRACED);
      filter.push_back(allow);
      continue;
    }
    // glibc's fstat() is this call with AT_EMPTY_PATH, and follows nearly every open().
    if (call.number == SYS_newfstatat) {
      filter.insert(filter.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 4), load(argument(3)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AT_EMPTY_PATH, 0, 1), allow,
                                   load(offsetof(seccomp_data, nr))});
    }
    if (call.kind == Kind::kProbe && call.only_in_scripts && call.folder == kNone && !has_old_layout()) {
      filter.insert(filter.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 5),
                                   load(offsetof(seccomp_data, instruction_pointer) + 4),
                                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kOldLayoutStart, 0, 2),
                                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kOldLayoutEnd, 1, 0), allow,
                                   load(offsetof(seccomp_data, nr))});
    }
    stop_if(BPF_JEQ, call.number);
  }
  filter.push_back(allow);
  for (const size_t at : stops) filter[at].jt = static_cast<unsigned char>(filter.size() - at - 1);
  filter.insert(filter.end(),
                {load(argument(5)), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, unsigned(kQuietMark), 0, 3),
                 load(argument(5) + 4), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, unsigned(kQuietMark >> 32U), 0, 1), allow,
                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE)});
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // Without that flag, older kernels turn off speculation for the whole build.
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0 ||
         ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

template <class Data>
bool control(int request, pid_t pid, Data data) {
  return quiet_call(SYS_ptrace, request, pid, 0L, data) == 0;
}

// It then fails with ENOSYS.
void skip_call(pid_t pid, isa::Thread& thread) {
  int none = -1;
  const iovec number{&none, sizeof none};
  if (isa::Thread::kSetOfCallNumber != 0) {
    quiet_call(SYS_ptrace, PTRACE_SETREGSET, pid, long{isa::Thread::kSetOfCallNumber}, &number);
  } else {
    thread.call() = isa::kNoCall;
  }
  thread.result() = static_cast<Address>(-ENOSYS);
  copy_registers(PTRACE_SETREGSET, pid, thread);
}

std::string head_of(const std::string& path, size_t most) {
  const os::Fd fd(quiet_open(path, O_RDONLY));
  std::string bytes(most, '\0');
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(0, ::read(fd.get(), bytes.data(), most))));
  return bytes;
}

class Tracer {
 public:
  explicit Tracer(const Tracing& tracing) : tracing_(tracing), walker_(tracing.see) {}

  int follow_until_end(pid_t first) {
    for (int status = 0;;) {
      const pid_t pid = ::waitpid(-1, &status, __WALL);
      if (pid < 0 && errno != EINTR) return SIGKILL;
      if (pid < 0) continue;
      if (!WIFSTOPPED(status)) {
        if (tracing_.step_in) tracing_.step_in(pid, status);
        if (pid == first && status != 0 && has_denied_) report_gap(Kind::kTraces);
        if (pid == first) return status;
        loaders_.erase(pid);
        shared_cpu_.release(pid);
        continue;
      }
      const int event = status >> 16;
      if (event == PTRACE_EVENT_EXEC) loaders_.erase(pid);
      // Most stops are those of the dynamic loader, in its search for libraries. It ends that search with a known call,
      // before any code of the program could notice that it has only one CPU.
      if (event == PTRACE_EVENT_EXEC && loader_of(pid) != 0) shared_cpu_.invite(pid);
      if (event == PTRACE_EVENT_SECCOMP && !look_at_call(pid)) return SIGKILL;
      if (tracing_.step_in) tracing_.step_in(pid, status);
      const bool job_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
      control(job_stop ? PTRACE_LISTEN : PTRACE_CONT, pid, long{event == 0 ? WSTOPSIG(status) : 0});
    }
  }

  // Its path is a slash and the name of the program that has caused it, if one has.
  void report_gap(Kind kind, pid_t cause = 0) {
    if (!reported_.insert({static_cast<char>(kind)}).second) return;
    const std::string name = cause == 0 ? "" : head_of("/proc/" + std::to_string(cause) + "/comm", NAME_MAX);
    tracing_.see({kind, "/" + name.substr(0, name.find('\n')), std::string(os::Access::kFolder)});
  }

 private:
  // Up to a NUL, or `most` bytes. A read must not cross into a page that may be missing.
  std::string read_memory(pid_t pid, Address address, size_t most, bool text) {
    constexpr size_t kPiece = 256;
    std::string bytes;
    while (bytes.size() < most) {
      std::array<char, kPiece> piece;
      const iovec ours{piece.data(), kPiece - (address + bytes.size()) % kPiece};
      // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
      const iovec theirs{reinterpret_cast<void*>(address + bytes.size()), ours.iov_len};
      if (::process_vm_readv(pid, &ours, 1, &theirs, 1, 0) <= 0) {
        // With a bad address or a killed process, the call itself opens nothing either. Old Docker denies us the read.
        if (errno != EFAULT && errno != ESRCH) report_gap(Kind::kUnknown, can_read_ ? pid : 0);
        return "";
      }
      can_read_ = true;
      const std::string_view got(piece.data(), ours.iov_len);
      bytes += got.substr(0, text ? got.find('\0') : got.size());
      if (text && got.find('\0') != std::string_view::npos) break;
    }
    return bytes;
  }

  Address loader_of(pid_t pid) {
    const auto [known, is_new] = loaders_.try_emplace(pid, 0);
    return is_new ? known->second = told_at_start(pid, AT_BASE) : known->second;
  }

  bool is_in_loader(pid_t pid, Address code) {
    constexpr Address kMostLoaderBytes = 256 * Address{1024};
    const Address start = loader_of(pid);
    return start != 0 && code - start < kMostLoaderBytes;
  }

  Kind kind_of_open(Address flags) const {
    if ((flags & (O_PATH | O_DIRECTORY)) != 0) return Kind::kProbe;
    if ((flags & O_ACCMODE) == O_RDONLY) return Kind::kRead;
    // In a script, a write that empties nothing is that of touch.
    const bool keeps = tracing_.subject != Subject::kCompiler && (flags & (O_TRUNC | O_EXCL)) == 0;
    return (flags & O_APPEND) != 0 || keeps ? Kind::kAppend : Kind::kWrite;
  }

  // Returns whether to go on.
  bool look_at_call(pid_t pid) {
    isa::Thread thread;
    if (!copy_registers(PTRACE_GETREGSET, pid, thread)) return true;
    const Address number = thread.is_64_bit() ? thread.call() : thread.widen_call();
    const bool has_loaded = number == isa::Thread::kLastCallOfLoader;
    const bool by_loader = is_in_loader(pid, thread.place());
    if (has_loaded || !by_loader) shared_cpu_.release(pid);
    if (has_loaded) return true;
    const auto* call = std::ranges::find(kPathCalls, number, &PathCall::number);
    const Kind kind = call == kPathCalls.end() ? Kind::kUnknown : call->kind;
    // Programs must do without io_uring on many hosts, and those on libuv, such as CMake, try it at every start. So the
    // call is skipped, which makes it fail with ENOSYS. If the section then fails, it gets its way as a debugger does.
    if (number == kIoUringSetup && tracing_.subject == Subject::kSection) {
      has_denied_ = true;
      return skip_call(pid, thread), true;
    }
    if (kind == Kind::kUnknown || kind == Kind::kTraces) {
      const bool gives_way = kind == Kind::kTraces && tracing_.subject == Subject::kSection;
      report_gap(gives_way ? kind : Kind::kUnknown, pid);
      return !gives_way;
    }
    if (call->only_in_scripts && tracing_.subject == Subject::kCompiler) return true;

    const auto argument = [&](int index) { return thread.argument(static_cast<size_t>(index)); };
    std::string path = call->path == kNone ? "." : read_memory(pid, argument(call->path), PATH_MAX, true);
    const bool executes = call->number == SYS_execve || call->number == SYS_execveat;
    if (path.empty()) return true;
    constexpr std::string_view kOwnFolder = "/proc/self/cwd/";
    if (path.starts_with(kOwnFolder)) path.erase(0, kOwnFolder.size());
    if (!path.starts_with('/')) {
      const int fd = call->folder == kNone ? AT_FDCWD : static_cast<int>(argument(call->folder));
      const std::string folder = fd == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(fd);
      path = link_target("/proc/" + std::to_string(pid) + folder) + "/" + path;
    }
    if (executes) return report_program(path), true;

    os::Access use{kind, std::move(path), "", by_loader};
    if (call->flags != kNone) {
      Address flags = argument(call->flags);
      if (call->number == kOpenat2)
        read_memory(pid, flags, sizeof flags, false).copy(reinterpret_cast<char*>(&flags), sizeof flags);
      if ((flags & O_ACCMODE) == O_RDWR && (flags & (O_TRUNC | O_EXCL)) == 0) report(use);
      use.kind = kind_of_open(flags);
    }
    return report(use), true;
  }

  // The kernel opens the interpreter of a script by itself, with no system call that we could see.
  void report_program(std::string path) {
    constexpr int kMostInterpreters = 5;
    constexpr size_t kFirstLineBytes = 256;
    for (int depth = 0; depth < kMostInterpreters; ++depth) {
      const os::Access found = report({Kind::kRead, path});
      const std::string line = found.found_file() ? head_of(found.path, kFirstLineBytes) : "";
      const size_t start = line.find_first_not_of(" \t", 2);
      if (!line.starts_with("#!") || start == std::string::npos || line[start] != '/') return;
      path = line.substr(start, line.find_first_of(" \t\n", start) - start);
    }
  }

  // Returns what it has found. A use that was reported before, and can only find the same, has no stamp.
  os::Access report(const os::Access& use) {
    const auto lies_in = [&](const char* start) { return use.path.starts_with(start); };
    const bool is_fixed = tracing_.subject == Subject::kCompiler ||
                          (tracing_.subject == Subject::kSection &&
                           std::ranges::any_of(std::array{"/usr/", "/lib/", "/lib64/", "/bin/", "/etc/"}, lies_in));
    return is_fixed && !reported_.insert(os::encode(use)).second ? use : walker_.follow(use, is_fixed);
  }

  const Tracing& tracing_;
  PathWalker walker_;
  SharedCpu shared_cpu_;
  bool has_denied_ = false;
  bool can_read_ = false;  // some process has shown its memory, so one that does not is itself the cause
  std::unordered_set<std::string> reported_;
  std::unordered_map<pid_t, Address> loaders_;  // where each process has its loader; 0 in a static program
};

}  // namespace

unsigned long long told_at_start(pid_t pid, unsigned type) {
  const std::string vector = head_of("/proc/" + std::to_string(pid) + "/auxv", 1024);
  for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= vector.size(); at += sizeof(Elf64_auxv_t)) {
    Elf64_auxv_t entry{};
    vector.copy(reinterpret_cast<char*>(&entry), sizeof entry, at);
    if (entry.a_type == type) return entry.a_un.a_val;
  }
  return 0;
}

int run_traced(const std::function<void()>& start, const Tracing& tracing) {
  constexpr int kCannotRun = 127;
  std::array<int, 2> verdict{};
  if (::pipe2(verdict.data(), O_CLOEXEC) != 0) return W_EXITCODE(kCannotRun, 0);
  std::signal(SIGCHLD, SIG_DFL);
  // We may be traced ourselves, and the child can have only one tracer.
  auto child = static_cast<pid_t>(quiet_call(SYS_clone, long{CLONE_UNTRACED | SIGCHLD}));
  if (child < 0 && errno == EINVAL) child = ::fork();  // qemu knows neither that flag nor tracing
  if (child == 0) {
    bool traced = false;
    ::close(verdict[1]);
    if (::read(verdict[0], &traced, 1) != 1) ::_exit(kCannotRun);
    if (traced && !install_filter(tracing.subject)) ::_exit(kCannotRun);
    start();
    ::_exit(kCannotRun);
  }
  if (child < 0) return W_EXITCODE(kCannotRun, 0);
  // A kernel that has filters complains of the missing one, and not of the request.
  const bool has_filters = ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, nullptr) != 0 && errno == EFAULT;
  const bool traced = has_filters && control(PTRACE_SEIZE, child,
                                             long{PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                                                  PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL});
  Tracer tracer(tracing);
  if (!traced) tracer.report_gap(Kind::kUnknown);
  if (::write(verdict[1], &traced, 1) != 1) ::kill(child, SIGKILL);
  for (const int fd : verdict) ::close(fd);
  return tracer.follow_until_end(child);
}

void end_like(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
  }
  ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace bld::trace
