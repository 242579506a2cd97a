#pragma once

// Header-only, for the launcher.

// glibc's header is written for C.
#define _Bool bool
#include <sys/platform/x86.h>
#undef _Bool

#include "isa/level_table.hpp"

namespace bld::isa {

// What glibc finds usable. That is the loader's own view: it heeds the register state that the kernel or
// hypervisor enabled, and GLIBC_TUNABLES.
inline Features cpu_features() {
  Features features = 0;
#define BLD_TEST_FEATURE(name) \
  if (x86_cpu_active(x86_cpu_##name)) features |= feature::k##name;
  BLD_CPU_FEATURES(BLD_TEST_FEATURE)
#undef BLD_TEST_FEATURE
  return features;
}

}  // namespace bld::isa
