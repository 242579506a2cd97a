#pragma once

#include "cli/command.hpp"
#include "store/upkeep.hpp"

namespace bld::cli {

// What `remove` and `gc` share: takes out what `choose` picks, unless it is a dry run, and reports it.
int clear_out(Cli& cli, bool dry_run, const std::function<std::vector<store::Litter>(const store::Upkeep&)>& choose);

}  // namespace bld::cli
