// bld-meter FILE LIMIT PROGRAM [ARG...] runs the program, and writes the peak memory of its largest process to FILE, in
// bytes. It gives up when its standard output, the log, has grown past LIMIT bytes, or when bld is gone.
// It has to run inside the sandbox: bubblewrap does not wait for its init process, so no usage reaches bld.
// With BLD_GUARD set, it first makes the socket on which the sandbox reaches bld's guard.

#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/shim_format.hpp"

namespace {

// A socket stays in the network in which it was made, whoever then holds it.
bool send_listener() {
  const int listener = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in place{AF_INET, htons(bld::shim_format::kGuardPort), {htonl(INADDR_LOOPBACK)}, {}};
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof listener)> room{};
  const msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof listener), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &listener, sizeof listener);
  return ::bind(listener, reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0 &&
         ::listen(listener, SOMAXCONN) == 0 && ::sendmsg(bld::shim_format::kGuardDescriptor, &message, 0) == 1 &&
         ::close(bld::shim_format::kGuardDescriptor) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kCannotRun = 127;
  if (argc < 4 || (std::getenv("BLD_GUARD") != nullptr && !send_listener())) return kCannotRun;
  ::unsetenv("BLD_GUARD");
  const pid_t parent = ::getppid();
  const pid_t child = ::fork();
  if (child == 0) ::execv(argv[3], argv + 3);
  if (child <= 0) {
    std::perror(argv[3]);
    return kCannotRun;
  }
  // Without SA_RESTART, so that each tick interrupts the wait.
  struct sigaction tick {};
  tick.sa_handler = [](int) {};
  ::sigaction(SIGALRM, &tick, nullptr);
  const itimerval each_second{{1, 0}, {1, 0}};
  ::setitimer(ITIMER_REAL, &each_second, nullptr);

  int status = 0;
  rusage usage{};
  while (::wait4(child, &status, 0, &usage) < 0) {
    // Without a sandbox, nothing else would end the build of a bld that was killed. We lead its process group.
    if (::getppid() != parent) ::kill(0, SIGKILL);
    struct stat log {};
    if (errno != EINTR || (::fstat(STDOUT_FILENO, &log) == 0 && log.st_size > std::atoll(argv[2]))) return kCannotRun;
  }
  if (std::FILE* file = std::fopen(argv[1], "w")) {
    std::fprintf(file, "%ld\n", usage.ru_maxrss * 1024);
    std::fclose(file);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
