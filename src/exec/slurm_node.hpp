#pragma once

#include "exec/slurm_files.hpp"
#include "model/event.hpp"

namespace bld::exec::slurm {

// The inside of a Slurm job: builds one level of the order's job, and shelves its artifact. Whoever shelves the last
// level installs the package, so it is there once all have succeeded. It adds the order's file to the listeners.
bool run_on_node(const Order& order, const std::string& level, EventStream& events);

}  // namespace bld::exec::slurm
