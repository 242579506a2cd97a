#include "base/text.hpp"

#include <fnmatch.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cctype>
#include <cmath>
#include <numeric>

namespace bld {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == b[j] ? 0 : 1)});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  for (size_t start = 0;;) {
    const size_t end = text.find(separator, start);
    pieces.emplace_back(text.substr(start, end - start));
    if (end == std::string_view::npos) return pieces;
    start = end + 1;
  }
}

Strings words(std::string_view text, std::string_view separators) {
  Strings pieces;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

Strings lines(std::string_view text) {
  Strings all = split(text, '\n');
  if (all.back().empty()) all.pop_back();
  for (auto& line : all) {
    if (line.ends_with('\r')) line.pop_back();
  }
  return all;
}

std::string join(const Strings& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  size_t start = 0;
  for (size_t at = 0; !from.empty() && (at = text.find(from, start)) != std::string_view::npos;) {
    result.append(text.substr(start, at - start)).append(to);
    start = at + from.size();
  }
  return result.append(text.substr(start));
}

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

bool is_word_character(char c, std::string_view punctuation) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || has_text(punctuation, {&c, 1});
}

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) { return is_word_character(c, punctuation); });
}

bool is_plain_word(std::string_view text, std::string_view punctuation) {
  return is_word(text, punctuation) && is_word_character(text[0]);
}

std::string variable_stem(std::string_view name) {
  std::string stem;
  for (const char c : name) stem += is_word_character(c) ? static_cast<char>(std::toupper(c)) : '_';
  // A shell variable cannot start with a digit.
  return !stem.empty() && std::isdigit(static_cast<unsigned char>(stem[0])) != 0 ? "_" + stem : stem;
}

std::string shell_quote(std::string_view text) {
  return is_word(text, "_-+=/.,:@%") ? std::string(text) : "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string shell_join(const Strings& argv) { return join(mapped(argv, shell_quote), " "); }

std::string xml_escape(std::string_view text) {
  std::string result(text);
  // XML 1.0 has no way to write the other control characters.
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < 0x20 && c != '\t' && c != '\n' && c != '\r'; }, '?');
  for (const auto& [mark, entity] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}) {
    result = replace_all(result, mark, entity);
  }
  return result;
}

bool glob_match(const std::string& pattern, const std::string& path) {
  return fnmatch(pattern.c_str(), path.c_str(), FNM_LEADING_DIR) == 0;
}

std::string did_you_mean(std::string_view given, const Strings& known) {
  const std::string lower = to_lower(given);
  const std::string* nearest = nullptr;
  size_t best = std::max<size_t>(2, given.size() / 3) + 1;
  for (const auto& candidate : known) {
    if (given.size() >= candidate.size() + best) continue;
    const size_t distance = edit_distance(lower, to_lower(candidate));
    if (distance < best && distance < given.size()) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("did you mean '{}'?", *nearest) : "";
}

std::string format_bytes(std::uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e3) return fmt::format("{} B", bytes);
  if (size < 1e6) return fmt::format("{:.1f} kB", size / 1e3);
  if (size < 1e9) return fmt::format("{:.1f} MB", size / 1e6);
  return fmt::format("{:.1f} GB", size / 1e9);
}

std::string format_seconds(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.1f}s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m", whole / 3600, whole % 3600 / 60);
}

std::string some_of(const Strings& names) {
  constexpr int kShown = 5;
  if (names.size() <= kShown + 1) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + kShown}, ", "), names.size() - kShown);
}

std::string first_version(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::string undotted;
  for (size_t start = text.find_first_of(kDigits); start != std::string_view::npos;) {
    size_t end = text.find_first_not_of(kDigits, start);
    while (end < text.size() - 1 && text[end] == '.' && has_text(kDigits, text.substr(end + 1, 1))) {
      end = text.find_first_not_of(kDigits, end + 1);
    }
    const std::string_view number = text.substr(start, end - start);
    if (has_text(number, ".")) return std::string(number);
    if (undotted.empty()) undotted = number;
    start = text.find_first_of(kDigits, end);
  }
  return undotted;
}

}  // namespace bld
