#include "env/steps.hpp"

namespace bld::env {
namespace {

constexpr std::string_view kNameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";

}  // namespace

bool is_variable_name(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         text.find_first_not_of(kNameCharacters) == std::string_view::npos;
}

Value Value::parse(std::string_view text, const Macros& known) {
  Value value;
  const auto add_text = [&](std::string_view more) {
    if (value.pieces.empty() || value.pieces.back().is_variable) value.pieces.emplace_back();
    value.pieces.back().text += more;
  };
  while (!text.empty()) {
    const bool braced = text.starts_with("${");
    const size_t start = braced ? 2 : 1;
    const size_t end = text[0] != '$' ? 1 : std::min(text.size(), text.find_first_not_of(kNameCharacters, start));
    const std::string name(text.substr(start, end - start));
    if (!is_variable_name(name) || (braced && text.substr(end, 1) != "}")) {
      add_text(text.substr(0, 1));
      text.remove_prefix(1);
      continue;
    }
    if (const auto entry = known.find(name); entry != known.end()) {
      add_text(entry->second);
    } else {
      value.pieces.push_back({name, true});
    }
    text.remove_prefix(end + (braced ? 1 : 0));
  }
  if (value.pieces.empty()) add_text("");
  return value;
}

bool Value::is_literal() const {
  return std::ranges::none_of(pieces, [](const Piece& piece) { return piece.is_variable; });
}

std::string Value::text() const {
  std::string all;
  for (const Piece& piece : pieces) all += piece.is_variable ? "${" + piece.text + "}" : piece.text;
  return all;
}

}  // namespace bld::env
