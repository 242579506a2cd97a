#include "rpmspec/pasted.hpp"

#include <array>

#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

struct PastedKind {
  std::string_view bytes;
  std::string_view meant;
  std::string_view name;
  std::string_view cure;
};

constexpr std::string_view kColourStart = "\x1b[";
constexpr std::array<PastedKind, 6> kPastedKinds{{
    {"\xC2\xA0", " ", "a no-break space (U+00A0)", "type a plain blank in its place"},
    {"\xE2\x80\xAF", " ", "a narrow no-break space (U+202F)", "type a plain blank in its place"},
    {"\xE2\x80\x8B", "", "a zero-width space (U+200B)", "delete it"},
    {"\xEF\xBB\xBF", "", "a byte order mark (U+FEFF)", "delete it"},
    {kColourStart, "", "a terminal's colour code (ESC [)", "copy the text again, with the colours turned off"},
    {"\r", " ", "a carriage return (CR) with no line feed", "end each line with LF, or with CR LF"},
}};

// The line as its author saw it.
std::string as_seen(std::string_view line) {
  std::string text(line);
  for (size_t at = 0; (at = text.find(kColourStart)) != kNowhere;) {
    text.erase(at, std::min(text.find_first_not_of("0123456789;", at + 2), text.size()) - at + 1);
  }
  for (const PastedKind& kind : kPastedKinds) text = replace_all(text, kind.bytes, kind.meant);
  return text;
}

}  // namespace

std::optional<Pasted> find_pasted(std::string_view text) {
  std::optional<Pasted> first;
  for (const PastedKind& kind : kPastedKinds) {
    const size_t at = text.find(kind.bytes);
    if (at != kNowhere && (!first || at < first->offset)) first = {at, kind.name, kind.cure};
  }
  return first;
}

std::optional<Pasted> find_pasted_in_syntax(std::string_view line) {
  const std::optional<Pasted> pasted = find_pasted(line);
  if (!pasted) return std::nullopt;
  const std::string seen = as_seen(line);
  const auto [first, rest] = first_word(seen);
  const std::string_view second = first_word(rest).first;
  const std::string_view tag = first.substr(0, first.find_first_of("0123456789:"));
  const bool is_title = first == "###" && second == "RPM";
  const bool is_tag = has_text(first, ":") && contains(words("source patch requires buildrequires"), to_lower(tag));
  const bool has_keyword = (first.size() > 1 && first[0] == '%' && is_letter(first[1])) ||
                           (first == "##" && second.size() > 1 && variable_stem(second) == second);
  // What follows a keyword and its first argument may be any text.
  const size_t syntax_end = is_title || is_tag ? seen.find(" #")
                            : second.empty()   ? seen.size()
                                               : static_cast<size_t>(second.end() - seen.data());
  return (is_title || is_tag || has_keyword) && pasted->offset <= syntax_end ? pasted : std::nullopt;
}

std::string shown_line(std::string_view line) {
  constexpr size_t kLongestShown = 1000;
  std::string text(line.substr(0, kLongestShown));
  for (char& c : text) c = static_cast<unsigned char>(c) < ' ' && c != '\t' ? '?' : c;
  return text;
}

}  // namespace bld::rpmspec
