#pragma once

#include "cli/command.hpp"

namespace bld::cli {

// The installed builds of PKG or PKG@VERSION, or of all packages, as JSON and as a table.
std::pair<Json, std::string> describe_installed(const store::Store& store, const std::string& target);

}  // namespace bld::cli
