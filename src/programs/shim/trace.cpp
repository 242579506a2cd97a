// A seccomp filter stops a program only at the system calls that name a path, and ptrace reads the name. Both work
// without privileges and on the kernels of old clusters, and no static program or raw system call gets past them.
#include "programs/shim/trace.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <unordered_map>
#include <unordered_set>

#include "programs/shim/files.hpp"

namespace bld::shim {
namespace {

using Kind = Access::Kind;

// Which arguments of a system call hold what. kNone: it has no such argument.
constexpr int kNone = -1;
struct PathCall {
  unsigned number;
  Kind kind;
  int folder;
  int path;
  int flags = kNone;             // of open()
  bool only_in_scripts = false;  // a compiler makes it to spell a path, or to clear up
};
// Older headers lack these two.
constexpr unsigned kOpenat2 = 437;
constexpr unsigned kFaccessat2 = 439;
constexpr std::array<PathCall, 25> kPathCalls{{
    {SYS_openat, Kind::kRead, 0, 1, 2},
    {SYS_open, Kind::kRead, kNone, 0, 1},
    {kOpenat2, Kind::kRead, 0, 1, 2},
    {SYS_creat, Kind::kWrite, kNone, 0},
    {SYS_execve, Kind::kRead, kNone, 0},
    {SYS_execveat, Kind::kRead, 0, 1},
    {SYS_newfstatat, Kind::kProbe, 0, 1},
    {SYS_statx, Kind::kProbe, 0, 1},
    {SYS_stat, Kind::kProbe, kNone, 0},
    {SYS_lstat, Kind::kProbe, kNone, 0},
    {SYS_access, Kind::kProbe, kNone, 0},
    {SYS_faccessat, Kind::kProbe, 0, 1},
    {kFaccessat2, Kind::kProbe, 0, 1},
    {SYS_chdir, Kind::kProbe, kNone, 0},
    {SYS_getdents64, Kind::kList, 0, kNone},
    {SYS_getdents, Kind::kList, 0, kNone},
    {SYS_rename, Kind::kWrite, kNone, 1},
    {SYS_renameat, Kind::kWrite, 2, 3},
    {SYS_renameat2, Kind::kWrite, 2, 3},
    {SYS_link, Kind::kRead, kNone, 0},
    {SYS_linkat, Kind::kRead, 0, 1},
    {SYS_readlink, Kind::kProbe, kNone, 0, kNone, true},
    {SYS_readlinkat, Kind::kProbe, 0, 1, kNone, true},
    {SYS_unlink, Kind::kWrite, kNone, 0, kNone, true},
    {SYS_unlinkat, Kind::kWrite, 0, 1, kNone, true},
}};

bool install_filter(bool brief) {
  const auto argument = [](size_t number) { return static_cast<unsigned>(offsetof(seccomp_data, args) + 8 * number); };
  std::vector<sock_filter> filter{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      // glibc's fstat() is this call with AT_EMPTY_PATH, and follows nearly every open().
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_newfstatat, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument(3)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AT_EMPTY_PATH, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
  };
  for (const PathCall& call : kPathCalls) {
    if (brief && call.only_in_scripts) continue;
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // Without that flag, older kernels turn off speculation for the whole compile.
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0 ||
         ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

// Up to a NUL, or `most` bytes. A read must not cross into a page that may be missing.
std::string read_memory(pid_t pid, unsigned long long address, size_t most, bool text) {
  constexpr size_t kPiece = 256;
  std::string bytes;
  while (bytes.size() < most) {
    std::array<char, kPiece> piece;
    const iovec ours{piece.data(), kPiece - (address + bytes.size()) % kPiece};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    const iovec theirs{reinterpret_cast<void*>(address + bytes.size()), ours.iov_len};
    if (::process_vm_readv(pid, &ours, 1, &theirs, 1, 0) <= 0) return "";
    const std::string_view got(piece.data(), ours.iov_len);
    bytes += got.substr(0, text ? got.find('\0') : got.size());
    if (text && got.find('\0') != std::string_view::npos) break;
  }
  return bytes;
}

// Walks a path as the kernel does.
class Walker {
 public:
  Walker(const std::function<void(Access)>& see, bool remember) : see_(see), remember_(remember) {}

  void follow(Kind kind, const std::string& path) {
    links_left_ = kMostLinks;
    Access end = walk(path);
    end.kind = kind;
    if (end.path.empty()) end.path = "/";
    see_(std::move(end));
  }

 private:
  static constexpr int kMostLinks = 40;

  Access walk(const std::string& path) {
    const size_t slash = path.rfind('/');
    if (slash == std::string::npos) return {.path = "", .stamp = std::string(Access::kFolder)};
    Access folder = walk_folder(path.substr(0, slash));
    const std::string name = path.substr(slash + 1);
    if (name.empty() || name == ".") return folder;
    if (name == "..")
      return folder.stamp == Access::kFolder ? Access{{}, folder_name(folder.path), folder.stamp} : folder;
    std::string next = folder.path + "/" + name;
    // Links there mean another thing to each process.
    if (next.starts_with("/proc/self") || next.starts_with("/dev/")) return {{}, next, std::string(Access::kSpecial)};
    struct stat status {};
    if (folder.stamp != Access::kFolder || ::lstat(next.c_str(), &status) != 0 || links_left_ == 0) {
      return {{}, std::move(next), std::string(Access::kAbsent)};
    }
    if (!S_ISLNK(status.st_mode)) return {{}, std::move(next), os::stamp_of(status)};
    --links_left_;
    const std::string target = link_target(next);
    see_({Kind::kLink, std::move(next), std::string(Access::kSpecial)});
    return walk(target.starts_with('/') ? target : folder.path + "/" + target);
  }

  Access walk_folder(const std::string& path) {
    if (const auto known = folders_.find(path); known != folders_.end()) return known->second;
    Access folder = walk(path);
    if (remember_ && folder.stamp == Access::kFolder) folders_.emplace(path, folder);
    return folder;
  }

  const std::function<void(Access)>& see_;
  bool remember_;
  int links_left_ = kMostLinks;
  std::unordered_map<std::string, Access> folders_;
};

class Tracer {
 public:
  explicit Tracer(const Tracing& tracing) : tracing_(tracing), walker_(tracing.see, tracing.brief) {}

  int follow_until_end(pid_t first) {
    for (int status = 0;;) {
      const pid_t pid = ::waitpid(-1, &status, __WALL);
      if (pid < 0 && errno != EINTR) return SIGKILL;
      if (pid == first && !WIFSTOPPED(status)) return status;
      if (pid < 0 || !WIFSTOPPED(status)) continue;
      const int event = status >> 16;
      if (event == PTRACE_EVENT_SECCOMP) look_at_call(pid);
      const bool job_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
      ::ptrace(job_stop ? PTRACE_LISTEN : PTRACE_CONT, pid, 0, event == 0 ? WSTOPSIG(status) : 0);
    }
  }

 private:
  Kind kind_of_open(unsigned long long flags) const {
    if ((flags & (O_PATH | O_DIRECTORY)) != 0) return Kind::kProbe;
    if ((flags & O_ACCMODE) == O_RDONLY) return Kind::kRead;
    // In a script, that is touch.
    const bool keeps = !tracing_.brief && (flags & (O_TRUNC | O_EXCL)) == 0;
    return (flags & O_APPEND) != 0 || keeps ? Kind::kAppend : Kind::kWrite;
  }

  void look_at_call(pid_t pid) {
    user_regs_struct registers{};
    if (::ptrace(PTRACE_GETREGS, pid, 0, &registers) != 0) return;
    const auto* call =
        std::ranges::find_if(kPathCalls, [&](const PathCall& next) { return next.number == registers.orig_rax; });
    if (call == kPathCalls.end()) return;

    const std::array all{registers.rdi, registers.rsi, registers.rdx, registers.r10};
    const auto argument = [&](int number) { return all.at(static_cast<size_t>(number)); };

    std::string path = call->path == kNone ? "." : read_memory(pid, argument(call->path), PATH_MAX, true);
    if (path.empty()) return;
    const std::string process = "/proc/" + std::to_string(pid);
    constexpr std::string_view kOwnFolder = "/proc/self/cwd/";
    if (path.starts_with(kOwnFolder)) path.erase(0, kOwnFolder.size());
    if (!path.starts_with('/')) {
      const int fd = call->folder == kNone ? AT_FDCWD : static_cast<int>(argument(call->folder));
      path = link_target(process + (fd == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(fd))) + "/" + path;
    }
    if (call->flags == kNone) return report(call->kind, path);
    unsigned long long flags = argument(call->flags);
    if (call->number == kOpenat2)
      read_memory(pid, flags, sizeof flags, false).copy(reinterpret_cast<char*>(&flags), sizeof flags);
    if ((flags & O_ACCMODE) == O_RDWR && (flags & (O_TRUNC | O_EXCL)) == 0) report(Kind::kRead, path);
    report(kind_of_open(flags), path);
  }

  void report(Kind kind, const std::string& path) {
    if (!tracing_.brief || reported_.insert(static_cast<char>(kind) + path).second) walker_.follow(kind, path);
  }

  const Tracing& tracing_;
  Walker walker_;
  std::unordered_set<std::string> reported_;
};

}  // namespace

int run_traced(const std::function<void()>& start, const Tracing& tracing) {
  constexpr int kCannotRun = 127;
  std::array<int, 2> verdict{};
  if (::pipe2(verdict.data(), O_CLOEXEC) != 0) return W_EXITCODE(kCannotRun, 0);
  std::signal(SIGCHLD, SIG_DFL);
  // We may be traced ourselves, and the child can have only one tracer.
  auto child = static_cast<pid_t>(::syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0));
  if (child < 0 && errno == EINVAL) child = ::fork();  // qemu knows neither that flag nor tracing
  if (child == 0) {
    bool traced = false;
    ::close(verdict[1]);
    if (::read(verdict[0], &traced, 1) != 1) ::_exit(kCannotRun);
    if (traced && !install_filter(tracing.brief)) ::_exit(kCannotRun);
    start();
    ::_exit(kCannotRun);
  }
  if (child < 0) return W_EXITCODE(kCannotRun, 0);
  // A kernel that has filters complains of the missing one, and not of the request.
  const bool has_filters = ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, nullptr) != 0 && errno == EFAULT;
  const bool traced = has_filters && ::ptrace(PTRACE_SEIZE, child, 0,
                                              PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                                                  PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL) == 0;
  if (!traced) tracing.see({Kind::kUnknown, "/", std::string(Access::kFolder)});
  if (::write(verdict[1], &traced, 1) != 1) ::kill(child, SIGKILL);
  for (const int fd : verdict) ::close(fd);
  return Tracer(tracing).follow_until_end(child);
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

}  // namespace bld::shim
