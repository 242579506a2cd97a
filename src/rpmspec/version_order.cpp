#include "rpmspec/version_order.hpp"

#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

// In rising order: "1~rc" < "1" < "1^post" < "1a" < "1.1".
enum class PieceKind { kTilde, kEnd, kCaret, kLetters, kNumber };

struct VersionPiece {
  PieceKind kind;
  size_t digits = 0;
  std::string_view text;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy takes the 0 in the generated comparison for a pointer.
  auto operator<=>(const VersionPiece&) const = default;
};

VersionPiece take_piece(std::string_view& text) {
  while (!text.empty() && !is_letter(text[0]) && !is_digit(text[0]) && text[0] != '~' && text[0] != '^') {
    text.remove_prefix(1);
  }
  if (text.empty()) return {PieceKind::kEnd};
  const char first = text[0];
  if (first == '~' || first == '^') {
    text.remove_prefix(1);
    return {first == '~' ? PieceKind::kTilde : PieceKind::kCaret};
  }
  const auto* end = std::ranges::find_if_not(text, is_digit(first) ? is_digit : is_letter);
  std::string_view run(text.begin(), end);
  text.remove_prefix(run.size());
  if (!is_digit(first)) return {PieceKind::kLetters, 0, run};
  run.remove_prefix(std::min(run.find_first_not_of('0'), run.size()));
  return {PieceKind::kNumber, run.size(), run};
}

int compare_parts(std::string_view a, std::string_view b) {
  while (true) {
    const VersionPiece left = take_piece(a);
    const VersionPiece right = take_piece(b);
    if (left != right) return left < right ? -1 : 1;
    if (left.kind == PieceKind::kEnd) return 0;
  }
}

struct FullVersion {
  std::string_view epoch = "0";
  std::string_view version;
  std::optional<std::string_view> release;

  explicit FullVersion(std::string_view text) {
    const size_t digits = text.find_first_not_of("0123456789");
    if (digits != kNowhere && text[digits] == ':') {
      if (digits > 0) epoch = text.substr(0, digits);
      text.remove_prefix(digits + 1);
    }
    const size_t dash = text.rfind('-');
    version = text.substr(0, dash);
    if (dash != kNowhere) release = text.substr(dash + 1);
  }
};

}  // namespace

int compare_versions(std::string_view a, std::string_view b) {
  const FullVersion left(a);
  const FullVersion right(b);
  if (const int order = compare_parts(left.epoch, right.epoch)) return order;
  if (const int order = compare_parts(left.version, right.version)) return order;
  if (left.release && right.release) return compare_parts(*left.release, *right.release);
  return static_cast<int>(left.release.has_value()) - static_cast<int>(right.release.has_value());
}

}  // namespace bld::rpmspec
