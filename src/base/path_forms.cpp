#include "base/path_forms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace bld {
namespace {

std::string with_backslashes(std::string_view path, std::string_view special) {
  std::string text;
  for (const char c : path) text += special.find(c) == std::string_view::npos ? std::string{c} : std::string{'\\', c};
  return text;
}

std::string with_percents(std::string_view path) {
  std::string text;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    text += byte >= 0x80 || c == '/' || c == '+' || c == '@' ? fmt::format("%{:02X}", byte) : std::string{c};
  }
  return text;
}

// Stops at the first byte that is no UTF-8, and leaves the rest in `text`.
std::u32string take_letters(std::string_view& text) {
  std::u32string letters;
  while (!text.empty()) {
    const auto ones = static_cast<size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
    if (ones == 1 || ones > 4 || ones > text.size()) break;
    char32_t letter = static_cast<unsigned char>(text[0]) & (0x7fU >> ones);
    for (size_t i = 1; i < ones; ++i) {
      const auto next = static_cast<unsigned char>(text[i]);
      if (std::countl_one(next) != 1) return letters;
      letter = letter << 6U | (next & 0x3fU);
    }
    letters += letter;
    text.remove_prefix(std::max<size_t>(ones, 1));
  }
  return letters;
}

std::string in_units_of(size_t width, std::string_view path) {
  std::string bytes;
  for (const char32_t letter : take_letters(path)) {
    for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(letter >> (8 * i));
  }
  return bytes.append(path);
}

std::string with_json_escapes(std::string_view path) {
  std::string text;
  for (const char32_t letter : take_letters(path))
    text += letter < 0x80 ? std::string{static_cast<char>(letter)} : fmt::format("\\u{:04x}", unsigned{letter});
  return text.append(path);
}

// A count in bytes, as in MessagePack or protobuf; or in digits, as in bencode or PHP's s:210:"...".
bool may_end_in_count(std::string_view line) {
  constexpr size_t kDigitsOfLongCount = 3;
  std::string_view rest = line;
  const auto is_control = [](char32_t letter) {
    return letter < ' ' && !has_text("\t\r\f\b\x1b", std::string{char(letter)});
  };
  if (std::ranges::any_of(take_letters(rest), is_control) || !rest.empty()) return true;
  if (!line.empty() && static_cast<unsigned char>(line.back()) >= 0x7f) return true;
  if (line.ends_with('"')) line.remove_suffix(1);
  if (!line.ends_with(':')) return false;
  line.remove_suffix(1);
  const size_t start = line.find_last_not_of("0123456789") + 1;
  // The hash of an earlier path in a list may end in digits too.
  constexpr size_t kHashLength = 32;
  const bool is_hash = line.size() - (line.find_last_not_of("0123456789abcdef") + 1) == kHashLength;
  return line.size() - start >= kDigitsOfLongCount && !is_hash;
}

}  // namespace

Strings text_forms(std::string_view path) {
  return {std::string(path),           with_backslashes(path, ".-+"), with_backslashes(path, "."),
          with_backslashes(path, "/"), with_backslashes(path, "/."),  with_backslashes(path, "/.-+@"),
          with_percents(path),         with_json_escapes(path)};
}

Strings binary_forms(std::string_view path) { return {std::string(path), in_units_of(2, path), in_units_of(4, path)}; }

size_t find_bytes(std::string_view bytes, std::string_view part, size_t from) {
  if (from >= bytes.size()) return std::string_view::npos;
  const void* hit = ::memmem(bytes.data() + from, bytes.size() - from, part.data(), part.size());
  return hit != nullptr ? static_cast<size_t>(static_cast<const char*>(hit) - bytes.data()) : std::string_view::npos;
}

bool holds_any(std::string_view bytes, const Strings& parts) {
  return std::ranges::any_of(parts, [&](const std::string& part) {
    return &part == &*std::ranges::find(parts, part) && find_bytes(bytes, part) != std::string_view::npos;
  });
}

bool is_text_around(std::string_view bytes, std::string_view path) {
  constexpr size_t kLookBack = 4096;
  if (bytes.find('\0') != std::string_view::npos) return false;
  if (bytes.starts_with("#!")) return true;
  for (size_t from = 0, at = 0; (at = find_bytes(bytes, path, from)) != std::string_view::npos;
       from = at + path.size()) {
    std::string_view line = bytes.substr(0, at).substr(std::max(from, at - std::min(at, kLookBack)));
    while (line.size() + from < at && !line.empty() && std::countl_one(static_cast<unsigned char>(line[0])) == 1)
      line.remove_prefix(1);
    if (may_end_in_count(line.substr(line.rfind('\n') + 1))) return false;
  }
  return true;
}

}  // namespace bld
