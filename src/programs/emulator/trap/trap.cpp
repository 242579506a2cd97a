// Preloaded into each emulated program. At an illegal instruction it writes a file into $BLD_TRAPS, and lets the
// program die: 8 bytes of the address, 16 of the code there, and then the text of /proc/self/maps.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

std::array<char, PATH_MAX> pattern;

void record(int signal, siginfo_t* info, void* /*context*/) {
  constexpr std::uintptr_t kPage = 4096;
  const int out = ::mkstemp(pattern.data());
  const char* code = static_cast<const char*>(info->si_addr);
  // In two pieces, since the next page may be missing.
  const size_t rest = kPage - reinterpret_cast<std::uintptr_t>(code) % kPage;
  const size_t first = rest < 16 ? rest : 16;
  [[maybe_unused]] const ssize_t written = ::write(out, &code, sizeof code) + ::pwrite(out, code, first, 8) +
                                           ::pwrite(out, code + first, 16 - first, static_cast<off_t>(8 + first));
  ::lseek(out, 24, SEEK_SET);
  const int maps = ::open("/proc/self/maps", O_RDONLY);
  std::array<char, kPage> buffer;
  for (ssize_t count = 0; (count = ::read(maps, buffer.data(), buffer.size())) > 0;) {
    if (::write(out, buffer.data(), static_cast<size_t>(count)) != count) break;
  }
  ::raise(signal);
}

__attribute__((constructor)) void watch_for_traps() {
  const char* folder = std::getenv("BLD_TRAPS");
  struct sigaction action {};
  if (folder == nullptr || ::sigaction(SIGILL, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  std::snprintf(pattern.data(), pattern.size(), "%s/XXXXXX", folder);
  action.sa_sigaction = record;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  ::sigaction(SIGILL, &action, nullptr);
}

}  // namespace
