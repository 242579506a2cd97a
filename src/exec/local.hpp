#pragma once

#include "engine/executor.hpp"

namespace bld::exec {

// Runs each job in this process, to its end.
engine::MakeExecutor local(bool keep_going);

}  // namespace bld::exec
