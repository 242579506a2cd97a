#pragma once

#include <optional>

#include "base/text.hpp"

namespace bld::rpmspec {

// Arguments as GNU getopt reads them, which itself keeps global state and so cannot serve several threads.
struct Arguments {
  struct Option {
    char letter;
    std::optional<std::string> value;
  };
  std::vector<Option> options;
  Strings operands;
};

// `letters` is a getopt string; "-" makes every word an operand. Errors name the macro `owner`.
Arguments parse_arguments(const Strings& given, std::string_view letters, std::string_view owner);

}  // namespace bld::rpmspec
