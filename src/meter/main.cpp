// bld-meter FILE PROGRAM [ARG...] runs the program, and writes the peak memory of its largest process to FILE, in
// bytes. It has to run inside the sandbox: bubblewrap does not wait for its init process, so no usage reaches bld.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

int main(int argc, char** argv) {
  constexpr int kCannotRun = 127;
  if (argc < 3) return kCannotRun;
  const pid_t child = ::fork();
  if (child == 0) ::execv(argv[2], argv + 2);
  if (child <= 0) {
    std::perror(argv[2]);
    return kCannotRun;
  }
  int status = 0;
  rusage usage{};
  while (::wait4(child, &status, 0, &usage) < 0) {
    if (errno != EINTR) return kCannotRun;
  }
  if (std::FILE* file = std::fopen(argv[1], "w")) {
    std::fprintf(file, "%ld\n", usage.ru_maxrss * 1024);
    std::fclose(file);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
