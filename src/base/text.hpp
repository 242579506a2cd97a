#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace bld {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
// Keeps empty pieces.
Strings split(std::string_view text, char separator);
// Drops empty pieces.
Strings words(std::string_view text, std::string_view separators = " \t\r\n");
// Without line ends, LF or CRLF. A last newline starts no further line.
Strings lines(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string to_lower(std::string_view text);

// An ASCII letter or digit, or one of `punctuation`.
bool is_word_character(char c, std::string_view punctuation = {});
// Whether it is not empty, and has only such characters. A plain word also starts with a letter or digit.
bool is_word(std::string_view text, std::string_view punctuation);
bool is_plain_word(std::string_view text, std::string_view punctuation);
// Whether it has only the digits of hex, in lower case.
inline bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == text.npos; }

// "py3-numpy" gives "PY3_NUMPY", the stem of a package's or level's environment variables.
std::string variable_stem(std::string_view name);
// One word for a POSIX shell. Plain words stay bare.
std::string shell_quote(std::string_view text);
std::string shell_join(const Strings& argv);
std::string xml_escape(std::string_view text);

// Shell pattern over a relative path. `*` crosses slashes, and a pattern for a folder covers what is inside.
bool glob_match(const std::string& pattern, const std::string& path);
// "did you mean 'x'?" for the nearest of `known`, or nothing if none is near.
std::string did_you_mean(std::string_view given, const Strings& known);

std::string format_bytes(std::uint64_t bytes);
std::string format_seconds(double seconds);

inline bool has_text(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool contains(const auto& range, const auto& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

// The first item of which `key`, such as a member, gives that value. Null if there is none.
auto* find_by(auto& range, const auto& value, auto key) {
  const auto found = std::ranges::find(range, value, key);
  return found != range.end() ? &*found : nullptr;
}

// What `convert` makes of each item.
template <class Item = std::string, class Range, class Convert>
std::vector<Item> mapped(const Range& range, Convert convert) {
  std::vector<Item> all;
  all.reserve(std::size(range));
  for (const auto& item : range) all.emplace_back(std::invoke(convert, item));
  return all;
}

template <class Map>
Strings keys_of(const Map& map) {
  return mapped(map, &Map::value_type::first);
}

auto without(auto list, auto is_left_out) {
  erase_if(list, is_left_out);
  return list;
}

void add_unique(auto& range, const auto& value) {
  if (!contains(range, value)) range.push_back(value);
}

template <class Item>
void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

inline Strings concat(Strings list, const Strings& more, const Strings& last = {}) {
  append(list, more);
  append(list, last);
  return list;
}

// "a, b, c and 4 more", for a message.
std::string some_of(const Strings& names);

// The first dotted number, or else the first number, or nothing.
std::string first_version(std::string_view text);

}  // namespace bld
