#pragma once

#include <optional>

#include "base/text.hpp"

namespace bld::plan {

// True only if the command's text alone decides what it prints: `echo` of fixed words, piped through cut, tr, grep
// and sed's `s`, none of them given a file. Most of what specs ask of a shell is of that kind, and can be remembered.
bool is_pure_command(std::string_view command);
// What `echo WORDS | cut -dC -fN-M` prints; nothing for any other command. Generated specs ask that by the hundred,
// each with other words, and the four processes cost more than reading the spec does.
std::optional<std::string> output_without_shell(std::string_view command);
// The words of a command for which a shell would only take off quotes, or nothing.
Strings plain_words(std::string_view command);

}  // namespace bld::plan
