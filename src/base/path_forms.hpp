#pragma once

#include "base/text.hpp"

// The ways in which a file may spell a path. Each list has the same order and length for every path.
namespace bld {

// As it is, which comes first; escaped for regular expressions, JSON and sed; and as part of a URL.
Strings text_forms(std::string_view path);
// As it is, which comes first; and in the 16 and 32 bits of wide strings.
Strings binary_forms(std::string_view path);

// Like string_view::find, and much quicker where the first letter is common.
size_t find_bytes(std::string_view bytes, std::string_view part, size_t from = 0);
bool holds_any(std::string_view bytes, const Strings& parts);

// Whether a mention of `path` in these bytes may change its length. Not so beside a NUL, or after what may be a count.
bool is_text_around(std::string_view bytes, std::string_view path);

}  // namespace bld
