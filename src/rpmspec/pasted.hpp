#pragma once

// Characters that come along when text is copied from a web page or a terminal, and that an editor does not show.

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace bld::rpmspec {

struct Pasted {
  size_t offset = 0;
  std::string_view name;  // "a no-break space (U+00A0)"
  std::string_view cure;

  Error error() const { return Error::usage("this line holds " + std::string(name)).hint(std::string(cure)); }
};

// The first in the text.
std::optional<Pasted> find_pasted(std::string_view text);
// The first that would make the line's tag, directive or % keyword pass for something else.
std::optional<Pasted> find_pasted_in_syntax(std::string_view line);
// With a question mark for each control character that would act on the terminal.
std::string shown_line(std::string_view line);

}  // namespace bld::rpmspec
