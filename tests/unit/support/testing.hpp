#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "base/error.hpp"
#include "os/files.hpp"

// Skips a test that lacks a tool, with the reason. CI has every tool, so there it fails instead.
#define BLD_NEEDS(condition, reason)                      \
  if (!(condition)) {                                     \
    if (std::getenv("CI") != nullptr) FAIL() << (reason); \
    GTEST_SKIP() << (reason);                             \
  }

namespace bld {

// The rendered message of the Error that `action` throws.
template <class Action>
std::string error_of(Action&& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.render();
  }
  return "(no error)";
}

}  // namespace bld
