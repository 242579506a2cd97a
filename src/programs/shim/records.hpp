#pragma once

#include <functional>

#include "os/access.hpp"
#include "programs/shim/call.hpp"

// What the shim observes of a call, and leaves for bld. The functions that record return whether they could.
namespace bld::shim {

// Runs the compiler traced, and returns its wait status. What our own stand-ins use below it is left out.
int run_compiler(const std::function<void()>& start, std::vector<os::Access>& accesses);

// `cache` is what the compile cache made of it, or empty.
bool record_call(const Settings& settings, const std::string& folder, const Call& call, std::string_view cache,
                 const std::vector<os::Access>& accesses);
// Adds to the log those accesses outside the build's own folders that it lacks.
bool record_accesses(const Settings& settings, const Call& call, const std::vector<os::Access>& accesses);

}  // namespace bld::shim
