#pragma once

#include "base/text.hpp"

namespace bld::report {

// Left-aligned columns. The first row is the heading.
std::string format_table(const std::vector<Strings>& rows);

// A build's output with its escape sequences and other control characters taken out.
std::string printable(std::string_view text);

}  // namespace bld::report
