#include "rpmspec/version_order.hpp"

#include <array>
#include <tuple>

#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

// In rising order: "1~rc" < "1" < "1^post" < "1a" < "1.1".
enum class PieceKind { kTilde, kEnd, kCaret, kLetters, kNumber };

// A number has its count of digits before its text, so that "9" < "10".
using Pieces = std::vector<std::tuple<PieceKind, size_t, std::string_view>>;

Pieces pieces_of(std::string_view text) {
  Pieces pieces;
  for (size_t length = 0; !text.empty(); text.remove_prefix(std::max<size_t>(length, 1))) {
    std::string_view run(text.begin(), std::ranges::find_if_not(text, is_digit(text[0]) ? is_digit : is_letter));
    length = run.size();
    run.remove_prefix(std::min(run.find_first_not_of('0'), run.size()));
    if (is_digit(text[0])) pieces.emplace_back(PieceKind::kNumber, run.size(), run);
    if (is_letter(text[0])) pieces.emplace_back(PieceKind::kLetters, 0, run);
    if (text[0] == '~' || text[0] == '^')
      pieces.emplace_back(text[0] == '~' ? PieceKind::kTilde : PieceKind::kCaret, 0, "");
  }
  pieces.emplace_back(PieceKind::kEnd, 0, "");
  return pieces;
}

// The epoch, the version and the release. A release that is absent has no pieces, and so is the oldest.
std::array<Pieces, 3> sort_key(std::string_view text) {
  const size_t digits = text.find_first_not_of("0123456789");
  const bool has_epoch = digits != kNowhere && text[digits] == ':';
  const std::string_view epoch = has_epoch && digits > 0 ? text.substr(0, digits) : "0";
  if (has_epoch) text.remove_prefix(digits + 1);
  const size_t dash = text.rfind('-');
  return {pieces_of(epoch), pieces_of(text.substr(0, dash)),
          dash == kNowhere ? Pieces() : pieces_of(text.substr(dash + 1))};
}

}  // namespace

int compare_versions(std::string_view a, std::string_view b) {
  const auto order = sort_key(a) <=> sort_key(b);
  return std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0;
}

}  // namespace bld::rpmspec
