#include "rpmspec/syntax.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace bld::rpmspec {
namespace {

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

size_t bracket_length(std::string_view text, char close) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == close) {
      if (--depth == 0) return at + 1;
    } else if (text[at] == text[0]) {
      ++depth;
    }
  }
  return kNowhere;
}

// Reads to the end of the line, taking off one level of backslashes. Returns where it stopped.
size_t read_free_body(std::string_view text, size_t at, Definition& definition) {
  OpenBrackets open;
  while (at < text.size() && (open.any() || !is_line_end(text[at]))) {
    const size_t plain = open.skip(text, at) - at;
    const size_t count = plain > 0 ? plain : open.take(text, at);
    const size_t dropped = count == 2 && text[at] == '\\' ? 1 : 0;
    definition.body.append(text.substr(at + dropped, count - dropped));
    at += count;
  }
  if (open.any()) throw Error::usage(fmt::format("a bracket in the body of '{}' is never closed", definition.name));
  definition.body.erase(definition.body.find_last_not_of(" \t\r\n") + 1);
  return at;
}

}  // namespace

std::string_view leading_name(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_name_char)};
}

std::pair<std::string_view, std::string_view> first_word(std::string_view text) {
  text = trim(text);
  const size_t end = std::min(text.find_first_of(" \t"), text.size());
  return {text.substr(0, end), trim(text.substr(end))};
}

std::optional<int> parse_number(std::string_view text) {
  if (text.empty() || text.size() > 9 || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  return std::stoi(std::string(text));
}

bool has_broken_continuation(std::string_view line) {
  if (line.empty() || !is_blank(line.back())) return false;
  line = trim(line);
  const size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1 && !line.starts_with('#');
}

size_t reference_length(std::string_view text) {
  if (text.starts_with('{')) return bracket_length(text, '}');
  if (text.starts_with('(')) return bracket_length(text, ')');
  if (text.starts_with('[')) return bracket_length(text, ']');
  size_t at = std::min(text.find_first_not_of("?!"), text.size());
  if (text.substr(at).starts_with('-')) ++at;
  at += leading_name(text.substr(at)).size();
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("**")) return at + 2;
  return rest.starts_with('*') || rest.starts_with('#') ? at + 1 : at;
}

size_t OpenBrackets::skip(std::string_view text, size_t at) const {
  if (any()) return at;
  while (at < text.size() && text[at] != '%' && text[at] != '\\' && !is_line_end(text[at])) ++at;
  return at;
}

size_t OpenBrackets::take(std::string_view text, size_t at) {
  const char c = text[at];
  if ((c == '\\' || c == '%') && at + 1 < text.size()) {
    const char next = text[at + 1];
    if (c == '\\' || next == '%') return 2;
    if (next != '{' && next != '(' && next != '[') return 1;
    ++(next == '{' ? braces_ : next == '(' ? parentheses_ : squares_);
    return 2;
  }
  if (braces_ > 0) braces_ += static_cast<int>(c == '{') - static_cast<int>(c == '}');
  if (parentheses_ > 0) parentheses_ += static_cast<int>(c == '(') - static_cast<int>(c == ')');
  if (squares_ > 0) squares_ += static_cast<int>(c == '[') - static_cast<int>(c == ']');
  return 1;
}

void check_macro_name(std::string_view name) {
  if (name.empty() || name == "_" || is_digit(name[0])) {
    throw Error::usage(name.empty() ? "a macro's name is missing" : fmt::format("'{}' is not a macro name", name))
        .hint("a name starts with a letter or '_', and holds only letters, digits and '_'");
  }
}

Definition parse_definition(std::string_view text, bool whole) {
  const auto after_blanks = [&](size_t from) { return std::min(text.find_first_not_of(" \t", from), text.size()); };
  Definition definition;
  size_t at = after_blanks(0);
  definition.name = leading_name(text.substr(at));
  check_macro_name(definition.name);
  at += definition.name.size();
  if (text.substr(at).starts_with('(')) {
    const size_t close = text.find(')', at);
    if (close == kNowhere) throw Error::usage(fmt::format("the options of '{}' lack their ')'", definition.name));
    definition.options = text.substr(at + 1, close - at - 1);
    at = close + 1;
  }
  at = after_blanks(at);
  if (whole) {
    definition.body = text.substr(at);
    at = text.size();
  } else if (text.substr(at).starts_with('{')) {
    const size_t length = reference_length(text.substr(at));
    if (length == kNowhere) throw Error::usage(fmt::format("the body of '{}' lacks its '}}'", definition.name));
    definition.body = text.substr(at + 1, length - 2);
    at += length;
  } else {
    at = read_free_body(text, at, definition);
  }
  if (definition.body.empty()) {
    throw Error::usage(fmt::format("macro '{}' has an empty body", definition.name))
        .hint("write %{nil} for an empty value");
  }
  while (at < text.size() && is_line_end(text[at])) ++at;
  definition.length = at;
  return definition;
}

Strings split_arguments(std::string_view text) {
  Strings arguments;
  bool quoted = false;
  bool between = true;
  for (const char c : text) {
    if (is_blank(c) && !quoted) {
      between = true;
      continue;
    }
    if (between) arguments.emplace_back();
    between = false;
    if (c == kQuote) {
      quoted = !quoted;
    } else {
      arguments.back() += c;
    }
  }
  return arguments;
}

Arguments parse_arguments(const Strings& given, std::string_view letters, std::string_view owner) {
  Arguments arguments;
  bool only_operands = letters == "-";
  for (size_t index = 0; index < given.size(); ++index) {
    const std::string& word = given[index];
    if (only_operands || word.size() < 2 || word[0] != '-') {
      arguments.operands.push_back(word);
      continue;
    }
    only_operands = word == "--";
    for (size_t at = 1; !only_operands && at < word.size(); ++at) {
      const size_t known = word[at] == ':' ? kNowhere : letters.find(word[at]);
      if (known == kNowhere) throw Error::usage(fmt::format("%{} has no option -{}", owner, word[at]));
      arguments.options.push_back({word[at], std::nullopt});
      if (!letters.substr(known + 1).starts_with(':')) continue;
      const bool joined = at + 1 < word.size();
      if (!joined && ++index == given.size()) {
        throw Error::usage(fmt::format("option -{} of %{} needs a value", word[at], owner));
      }
      arguments.options.back().value = joined ? word.substr(at + 1) : given[index];
      break;
    }
  }
  return arguments;
}

}  // namespace bld::rpmspec
