#pragma once

#include "programs/shim/call.hpp"

namespace bld::shim {

// Gives rustc the level unless the call names a CPU, and describes the call with gcc's options.
Call read_rust_call(const Words& arguments, const Settings& settings);

}  // namespace bld::shim
