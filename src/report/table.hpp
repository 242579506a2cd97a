#pragma once

#include "base/text.hpp"

namespace bld::report {

// Left-aligned columns. The first row is the heading.
std::string format_table(const std::vector<Strings>& rows);

// Of an event's body: "zlib x86-64-v3", or "zlib" for work that the levels share.
std::string variant_name(const auto& body) { return std::string(trim(body.package + " " + body.level)); }

// A build's output with its escape sequences and other control characters taken out.
std::string printable(std::string_view text);

}  // namespace bld::report
