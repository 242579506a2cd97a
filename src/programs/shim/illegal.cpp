#include "programs/shim/illegal.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "isa/thread.hpp"

namespace bld::shim {
namespace {

// A program may end itself with an instruction that is illegal on every CPU.
bool is_deliberate(pid_t thread) {
  siginfo_t info{};
  return ::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &info) == 0 && info.si_code > 0 &&
         isa::Thread::is_never_legal(::ptrace(PTRACE_PEEKTEXT, thread, info.si_addr, nullptr));
}

}  // namespace

Words IllegalWatch::files_if_dead(pid_t thread, int status) {
  if (!WIFSTOPPED(status)) {
    const auto known = mapped_.extract(thread);
    return known && status != 0 ? known.mapped() : Words();
  }
  if (status >> 8 != SIGILL || is_deliberate(thread)) return {};
  Words& files = mapped_[thread] = {link_target("/proc/" + std::to_string(thread) + "/exe")};
  std::ifstream maps("/proc/" + std::to_string(thread) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    line.erase(0, line.find('/'));
    if (!line.empty() && std::ranges::count(files, line) == 0) files.push_back(line);
  }
  return {};
}

}  // namespace bld::shim
