// Preloaded into each emulated program. At an illegal instruction it writes the file $BLD_TRAPS/PID: 8 bytes of the
// address, 16 of the code there, and then the text of /proc/self/maps. The signal then takes the course that the
// program has asked for, as the run-time library of every Fortran program does.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

// glibc's other name for the function that we replace.
extern "C" int real_sigaction(int, const struct sigaction*, struct sigaction*) __asm__("__sigaction");

namespace {

std::array<char, PATH_MAX> folder;
struct sigaction wanted;

void record(const char* code) {
  constexpr std::uintptr_t kPage = 4096;
  // The program's handler may run on a small stack.
  static std::array<char, 2 * kPage> buffer;
  std::snprintf(buffer.data(), buffer.size(), "%s/%d", folder.data(), ::getpid());
  const int out = ::open(buffer.data(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  // In two pieces, since the next page may be missing.
  const size_t rest = kPage - reinterpret_cast<std::uintptr_t>(code) % kPage;
  const size_t first = rest < 16 ? rest : 16;
  [[maybe_unused]] const ssize_t written = ::write(out, &code, sizeof code) + ::pwrite(out, code, first, 8) +
                                           ::pwrite(out, code + first, 16 - first, static_cast<off_t>(8 + first));
  ::lseek(out, 24, SEEK_SET);
  const int maps = ::open("/proc/self/maps", O_RDONLY);
  for (ssize_t count = 0; (count = ::read(maps, buffer.data(), buffer.size())) > 0;) {
    if (::write(out, buffer.data(), static_cast<size_t>(count)) != count) break;
  }
  for (const int fd : {out, maps}) ::close(fd);
}

// qemu 7 enters a handler with a stack that is not aligned, on which optimised code crashes.
#if __has_attribute(force_align_arg_pointer)
__attribute__((force_align_arg_pointer))
#endif
void handle(int number, siginfo_t* info, void* context) {
  // A handler that raises the signal again is at no illegal instruction.
  if (info->si_code > 0) record(static_cast<const char*>(info->si_addr));
  if (wanted.sa_handler != SIG_DFL) return wanted.sa_sigaction(number, info, context);
  real_sigaction(number, &wanted, nullptr);
  ::raise(number);
}

sighandler_t set_handler(int number, sighandler_t handler, int flags) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  struct sigaction old {};
  return ::sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

__attribute__((constructor)) void watch_for_traps() {
  const char* given = std::getenv("BLD_TRAPS");
  std::snprintf(folder.data(), folder.size(), "%s", given != nullptr ? given : "/nonexistent");
  struct sigaction action {};
  if (::sigaction(SIGILL, nullptr, &action) == 0) ::sigaction(SIGILL, &action, nullptr);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
extern "C" int sigaction(int number, const struct sigaction* action, struct sigaction* old) noexcept {
  if (number != SIGILL) return real_sigaction(number, action, old);
  const struct sigaction before = wanted;
  struct sigaction ours {};
  if (action != nullptr) ours = wanted = *action;
  if (ours.sa_handler != SIG_IGN) ours.sa_sigaction = handle;
  ours.sa_flags |= SA_SIGINFO;
  const int result = real_sigaction(number, action != nullptr ? &ours : nullptr, old);
  if (old != nullptr && old->sa_sigaction == handle) *old = before;
  return result;
}

extern "C" sighandler_t signal(int number, sighandler_t handler) noexcept {
  return number == SIGILL ? set_handler(number, handler, SA_RESTART) : ::ssignal(number, handler);
}

// What signal() means in strict C.
extern "C" sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(number, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
