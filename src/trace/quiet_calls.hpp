#pragma once

// System calls that the observer lets pass. The shim makes its own with them: a look into the compile cache is no input
// of the build, and would otherwise cost a stop for each file. Header-only, for the shim.

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <string>

#include "isa/thread.hpp"

namespace bld::trace {

// The filter looks for this number in the sixth argument, which none of the calls that it stops has a use for.
constexpr unsigned long long kQuietMark = 0x7b1d'51e7'c0de'a9f3;

template <class A, class B = long, class C = long, class D = long, class E = long>
long quiet_call(long number, A a, B b = 0, C c = 0, D d = 0, E e = 0) {
  const long result = ::syscall(number, a, b, c, d, e, kQuietMark);
  // Left in its register, the mark would hide the next ordinary call too.
  isa::Thread::clear_sixth_argument();
  return result;
}

inline int quiet_open(const std::string& path, int flags, unsigned mode = 0) {
  return static_cast<int>(quiet_call(SYS_openat, AT_FDCWD, path.c_str(), flags | O_CLOEXEC, mode));
}

inline bool quiet_stat(const std::string& path, struct stat& status, int flags = 0) {
  return quiet_call(SYS_newfstatat, AT_FDCWD, path.c_str(), &status, flags) == 0;
}

// `request` is PTRACE_GETREGSET or PTRACE_SETREGSET.
inline bool copy_registers(int request, pid_t pid, isa::Thread& thread) {
  return quiet_call(SYS_ptrace, request, pid, long{NT_PRSTATUS}, &thread.view) == 0;
}

// Empty if it is no link.
inline std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  const long length = quiet_call(SYS_readlinkat, AT_FDCWD, path.c_str(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(length > 0 ? length : 0)};
}

}  // namespace bld::trace
