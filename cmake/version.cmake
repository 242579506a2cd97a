# A script that writes OUTPUT, the source of bld::cli::version(). It leaves the file alone if its text would be the same.

if(NOT RELEASED)
  string(APPEND VERSION "-dev")
  # An unpacked archive has no commit, and may lie inside another project's repository.
  execute_process(COMMAND git "--git-dir=${TOP}/.git" rev-parse --short=7 HEAD
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status ERROR_QUIET)
  if(status STREQUAL "0")
    string(APPEND VERSION "+${commit}")
  endif()
endif()

file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
#include "cli/version.hpp"

const char* bld::cli::version() { return "@VERSION@"; }
]])
