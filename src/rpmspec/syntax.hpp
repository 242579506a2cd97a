#pragma once

// How macros are written. Nothing here expands anything.

#include <optional>

#include "base/text.hpp"

namespace bld::rpmspec {

constexpr size_t kNowhere = std::string_view::npos;

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_name_char(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// The letters, digits and underscores that `text` starts with.
std::string_view leading_name(std::string_view text);
// The first word of `text`, and the rest without blanks around it.
std::pair<std::string_view, std::string_view> first_word(std::string_view text);
// A number of up to nine digits and nothing else.
std::optional<int> parse_number(std::string_view text);

// True if only blanks follow the backslash that was meant to continue the line.
bool has_broken_continuation(std::string_view line);
constexpr std::string_view kBrokenContinuation = "blanks follow the backslash, so the line is not continued";

// The length of the reference that follows a `%`, or kNowhere if its bracket is never closed.
size_t reference_length(std::string_view text);

// Follows `%{`, `%(` and `%[` through a text, to tell whether one is still open.
class OpenBrackets {
 public:
  // Takes the character at `at`, or two if they belong together, and returns how many.
  size_t take(std::string_view text, size_t at);
  // The first character from `at` on that take() needs to see, or a line end, or else the end.
  size_t skip(std::string_view text, size_t at) const;
  bool any() const { return braces_ + parentheses_ + squares_ > 0; }

 private:
  int braces_ = 0;
  int parentheses_ = 0;
  int squares_ = 0;
};

// What follows %define or %global.
struct Definition {
  std::string_view name;
  std::optional<std::string> options;
  std::string body;
  size_t length = 0;  // of the text that it takes up, with the line ends after it
};
// With `whole`, as in %{define:...}, the body is all the rest of the text.
Definition parse_definition(std::string_view text, bool whole);
// Throws unless a spec may define or undefine that name.
void check_macro_name(std::string_view name);

// Marks the ends of what %{quote:} keeps together as one argument.
constexpr char kQuote = '\x1f';
Strings split_arguments(std::string_view text);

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
