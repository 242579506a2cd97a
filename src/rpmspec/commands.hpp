#pragma once

#include "base/text.hpp"

namespace bld::rpmspec {

// The simple commands in a line of a script, roughly: quotes are not followed.
std::vector<Strings> commands_in(std::string_view line);

}  // namespace bld::rpmspec
