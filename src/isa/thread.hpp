#pragma once

// A stopped thread of the machine that bld runs on, as a tracer sees it. Header-only, for the shim and the emulator.

#include <elf.h>
#include <linux/audit.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace bld::isa {

using Word = unsigned long long;
constexpr Word kNoCall = ~Word{0};

struct Thread {
  user_regs_struct registers{};
  iovec view{&registers, sizeof registers};  // for PTRACE_GETREGSET, which shortens it for a 32-bit program

  bool is_64_bit() const { return view.iov_len == sizeof registers; }

#ifdef __aarch64__
  static constexpr unsigned kAuditArch = AUDIT_ARCH_AARCH64;
  static constexpr unsigned kLastCallOfLoader = SYS_set_tid_address;
  static constexpr int kSetOfCallNumber = NT_ARM_SYSTEM_CALL;
  static bool is_never_legal(long code) { return (code & 0xffff'0000) == 0; }  // udf
  static void clear_sixth_argument() { asm volatile("mov x5, xzr" ::: "x5"); }

  Word& call() { return registers.regs[8]; }
  Word& result() { return registers.regs[0]; }
  Word& argument(size_t index) { return registers.regs[index]; }
  Word& stack() { return registers.sp; }
  Word& place() { return registers.pc; }
  // Returns the code that then calls execve(). The kernel is about to overwrite the first register.
  Word prepare_execve(Word path) {
    argument(3) = path;
    call() = SYS_execve;
    return 0xd4000001'aa0303e0;  // mov x0, x3; svc #0
  }
  Word widen_call() { return kNoCall; }
#else
  static constexpr unsigned kAuditArch = AUDIT_ARCH_X86_64;
  static constexpr unsigned kLastCallOfLoader = SYS_arch_prctl;
  static constexpr int kSetOfCallNumber = 0;
  static bool is_never_legal(long code) { return (code & 0xffff) == 0x0b0f; }  // ud2, as for __builtin_trap()
  static void clear_sixth_argument() { asm volatile("xor %%r9d, %%r9d" ::: "r9"); }

  Word& call() { return registers.orig_rax; }
  Word& result() { return registers.rax; }
  Word& argument(size_t index) {
    return *std::array{&registers.rdi, &registers.rsi, &registers.rdx, &registers.r10}[index];
  }
  Word& stack() { return registers.rsp; }
  Word& place() { return registers.rip; }
  Word prepare_execve(Word path) {
    argument(0) = path;
    return 0xf4'050f'0000003b'b8;  // mov eax, 59; syscall; hlt
  }
  // Turns the call of a 32-bit program into a 64-bit one that names the same file, or none. This knows only the calls
  // with which the 32-bit loader looks at a file, since ldd asks that loader first wherever it is installed.
  Word widen_call() {
    constexpr unsigned kOpenat = 295;
    // These are exit, read, write, close, brk, munmap, uname, writev, mmap2, fstat64 and exit_group.
    constexpr std::array kNamingNoFile{1U, 3U, 4U, 6U, 45U, 91U, 122U, 146U, 192U, 197U, 252U};
    std::array<unsigned, 12> narrow{};  // from ebx, ecx and edx to the number of the call
    std::memcpy(narrow.data(), &registers, sizeof narrow);
    for (size_t index = 0; index < 3; ++index) argument(index) = narrow[index];
    if (narrow.back() == kOpenat) return SYS_openat;
    // The observer has nothing to record of that call either.
    return std::ranges::count(kNamingNoFile, narrow.back()) > 0 ? kLastCallOfLoader : kNoCall;
  }
#endif
};

}  // namespace bld::isa
