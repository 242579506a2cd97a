#include "results/compare.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <optional>

namespace bld::results {
namespace {

constexpr size_t kMismatchesKept = 5;
constexpr size_t kLongestShown = 60;

struct Token {
  std::string_view text;
  std::optional<long double> number;
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) { return is_word_character(c, "_") || static_cast<unsigned char>(c) >= 0x80; }

class LineReader {
 public:
  explicit LineReader(std::string_view line) : line_(line) {}

  // Empty at the end.
  Token next() {
    while (has(at_, " \t\r")) ++at_;
    const size_t start = at_;
    if (start == line_.size()) return {};
    const std::optional<long double> number = read_number();
    if (!number) {
      // A word takes its dots along, so that no part of a version is a number.
      for (at_ = start + 1;
           is_in_word(at(start)) && (is_in_word(at(at_)) || (at(at_) == '.' && is_digit(at(at_ + 1))));)
        ++at_;
    }
    return {line_.substr(start, at_ - start), number};
  }

 private:
  char at(size_t index) const { return index < line_.size() ? line_[index] : '\0'; }
  bool has(size_t index, std::string_view letters) const { return contains(letters, at(index)); }
  size_t after_digits(size_t index) const {
    while (is_digit(at(index))) ++index;
    return index;
  }

  // NaN, infinity and C's hexadecimal form.
  std::optional<long double> read_named() {
    constexpr size_t kLongest = 64;
    const std::string text(line_.substr(at_, kLongest));
    char* end = nullptr;
    const long double value = std::strtold(text.c_str(), &end);
    const std::string_view taken(text.c_str(), static_cast<size_t>(end - text.c_str()));
    const bool is_address = std::isfinite(value) && taken.find_first_of("pP") == std::string_view::npos;
    if (taken.empty() || is_address || is_in_word(at(at_ + taken.size()))) return std::nullopt;
    at_ += taken.size();
    return value;
  }

  std::optional<long double> read_number() {
    const size_t first = at_ + (has(at_, "+-") ? 1 : 0);
    if (has(first, "nNiI") || (at(first) == '0' && has(first + 1, "xX"))) return read_named();
    size_t end = after_digits(first);
    const bool has_point = at(end) == '.';
    if (has_point) end = after_digits(end + 1);
    if (end - first <= (has_point ? 1 : 0)) return std::nullopt;
    std::string text(line_.substr(at_, end - at_));

    // Fortran has D and Q too, and leaves out the letter before three digits.
    const bool has_letter = has(end, "eEdDqQ");
    const size_t sign = end + (has_letter ? 1 : 0);
    const size_t digits = sign + (has(sign, "+-") ? 1 : 0);
    const size_t last = after_digits(digits);
    if (has_letter ? last > digits : has_point && digits > sign && last == digits + 3 && at(last) != '.') {
      text.append("e").append(line_.substr(sign, last - sign));
      end = last;
    }
    // A unit may follow a fraction. After whole digits, a letter makes a word, such as a checksum.
    if ((at(end) == '.' && is_digit(at(end + 1))) || (!has_point && is_in_word(at(end)))) return std::nullopt;
    const long double value = std::strtold(text.c_str(), nullptr);
    if (!std::isfinite(value)) return std::nullopt;
    at_ = end;
    return value;
  }

  std::string_view line_;
  size_t at_ = 0;
};

// A long double holds 19 of them, and an integer may have more.
bool are_other_integers(std::string_view a, std::string_view b) {
  constexpr size_t kExactDigits = 19;
  const auto is_long = [](std::string_view text) {
    return text.size() > kExactDigits && text[0] != '0' && std::ranges::all_of(text, is_digit);
  };
  return is_long(a) && is_long(b) && a != b;
}

void compare_tokens(const Token& a, const Token& b, std::uint64_t line, const Tolerance& tolerance,
                    Comparison& result) {
  if (a.number) ++result.values;
  if (a.text == b.text) return;
  long double relative = 1;
  bool within = false;
  if (a.number && b.number) {
    const long double x = *a.number;
    const long double y = *b.number;
    if ((x == y && !are_other_integers(a.text, b.text)) || (std::isnan(x) && std::isnan(y))) return;
    if (std::isfinite(x) && std::isfinite(y)) {
      relative =
          x == y ? std::numeric_limits<long double>::epsilon() : std::abs(x - y) / std::max(std::abs(x), std::abs(y));
      within = relative <= tolerance.relative || (x != y && std::abs(x - y) <= tolerance.absolute);
    }
  }
  ++result.differences;
  if (!within) ++result.beyond;
  result.worst = std::max(result.worst, static_cast<double>(relative));
  if (result.first.size() < kMismatchesKept)
    result.first.push_back(
        {line, std::string(a.text.substr(0, kLongestShown)), std::string(b.text.substr(0, kLongestShown))});
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

}  // namespace

Comparison compare(std::string_view expected, std::string_view found, const Tolerance& tolerance) {
  Comparison result;
  for (std::uint64_t line = 1; !expected.empty() || !found.empty(); ++line) {
    LineReader left(take_line(expected));
    LineReader right(take_line(found));
    for (Token a = left.next(), b = right.next(); !a.text.empty() || !b.text.empty(); a = left.next(), b = right.next())
      compare_tokens(a, b, line, tolerance, result);
  }
  return result;
}

std::string Comparison::text() const {
  if (differences == 0) return fmt::format("all {} values are the same", values);
  const auto shown = [](const std::string& token) { return token.empty() ? "nothing" : token; };
  return fmt::format("{} of {} values differ{}, by up to {:.2g}; first in line {}: {} and {}", differences,
                     std::max(values, differences), differences == 1 ? "s" : "", worst, first[0].line,
                     shown(first[0].expected), shown(first[0].found));
}

std::string describe(const Tolerance& tolerance) {
  return fmt::format("{}{}", tolerance.relative,
                     tolerance.absolute > 0 ? fmt::format(" (absolute {})", tolerance.absolute) : "");
}

Suspects find_causes(size_t count, const std::function<bool(const Suspects&)>& differs) {
  std::map<Suspects, bool> known;
  const auto differs_once = [&](const Suspects& raised) {
    if (!known.contains(raised)) known[raised] = differs(raised);
    return known[raised];
  };
  Suspects causes;
  // The result differs with `raised` and all from `first` to `end`, and not with `raised` alone.
  const std::function<void(size_t, size_t, const Suspects&)> search = [&](size_t first, size_t end,
                                                                          const Suspects& raised) {
    if (end - first == 1) return void(causes.insert(first));
    const size_t middle = first + (end - first) / 2;
    Suspects with_left = raised;
    Suspects with_right = raised;
    for (size_t next = first; next < end; ++next) (next < middle ? with_left : with_right).insert(next);
    const bool left = differs_once(with_left);
    const bool right = differs_once(with_right);
    if (left || !right) search(first, middle, left ? raised : with_right);
    if (right || !left) search(middle, end, right ? raised : with_left);
  };
  if (count > 0) search(0, count, {});
  return causes;
}

}  // namespace bld::results
