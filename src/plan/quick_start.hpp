#pragma once

// A cold plan of a large tree runs a small script for each of hundreds of packages, and spends nearly all its time
// starting programs. These spare some of the starts, and change no result.

#include "os/process.hpp"

namespace bld::plan {

// bash functions for dirname and basename of a plain absolute path. Any other use goes to the real program.
os::Environment quick_path_tools();
// The same command for a subshell that ends with it. A bash script that cannot tell the difference is sourced.
std::string with_fewer_processes(const std::string& command);

}  // namespace bld::plan
