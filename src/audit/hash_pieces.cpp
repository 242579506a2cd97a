#include "audit/hash_pieces.hpp"

#include <fmt/ranges.h>

#include <array>

#include "base/hash.hpp"

namespace bld::audit {
namespace {

constexpr size_t kPieceLength = 8;
constexpr size_t kShortestEnd = 6;
constexpr size_t kShortestOwnStart = 4;
constexpr unsigned kFilterBits = 20;

class Letters {
 public:
  explicit constexpr Letters(std::string_view letters) {
    for (const char c : letters) table_[static_cast<unsigned char>(c)] = true;
  }
  bool has(char c) const { return table_[static_cast<unsigned char>(c)]; }

  // Calls visit(start, word) for each run of at least that many.
  template <class Visit>
  void visit_runs(std::string_view bytes, size_t least, Visit&& visit) const {
    for (size_t start = 0; start + least <= bytes.size();) {
      size_t end = start + least;
      while (end > start && has(bytes[end - 1])) --end;
      if (end == start) {
        for (end += least; end < bytes.size() && has(bytes[end]);) ++end;
        visit(start, bytes.substr(start, end - start));
      }
      start = end;
    }
  }

 private:
  std::array<bool, 256> table_{};
};

constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
constexpr Letters kHexLetters(kHexDigits);
constexpr Letters kBase64Letters("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_");
constexpr Letters kFillers(std::string_view("\0 \t\r\n\"'\\", 8));

size_t filter_index(std::uint64_t piece) { return piece * 0x9e3779b97f4a7c15ULL >> (64 - kFilterBits); }

bool stands_alone(std::string_view bytes, size_t start, size_t length) {
  const auto is_letter = [&](size_t at) {
    return at < bytes.size() && std::isalnum(static_cast<unsigned char>(bytes[at])) != 0;
  };
  return !is_letter(start - 1) && !is_letter(start + length);
}

bool has_between(std::string_view word, char first, char last) {
  return std::ranges::any_of(word, [&](char c) { return c >= first && c <= last; });
}

}  // namespace

HashPieces::HashPieces(const Stamps& hashes, std::string own_hash)
    : own_hash_(std::move(own_hash)), filter_(size_t{1} << kFilterBits) {
  for (const auto& entry : hashes) {
    const std::string& hash = entry.first;
    add(hash);
    add(variable_stem(hash));
    add(std::string(hash.rbegin(), hash.rend()));
    for (size_t skipped = 0; skipped < 3; ++skipped) add(base64(hash.substr(skipped, kHashLength - 2)));
    for (size_t length = kShortestEnd; length < kPieceLength; ++length)
      ends_.insert({hash.substr(0, length), hash.substr(kHashLength - length)});
  }
  // These are all digits, so that those of every dependency would be in every table of numbers.
  add(fmt::format("{:02x}", fmt::join(own_hash_.substr(0, kPieceLength), "")));
}

void HashPieces::add(std::string_view spelling) {
  std::uint64_t piece = 0;
  for (size_t i = 0; i < spelling.size(); ++i) {
    piece = piece << 8U | static_cast<unsigned char>(spelling[i]);
    if (i + 1 >= kPieceLength) filter_[filter_index(*pieces_.insert(piece).first)] = true;
  }
}

bool HashPieces::lie_in(std::string_view bytes) const {
  std::uint64_t piece = 0;
  for (const char c : bytes) {
    if (kFillers.has(c)) continue;
    piece = piece << 8U | static_cast<unsigned char>(c);
    if (filter_[filter_index(piece)] && pieces_.contains(piece)) return true;
  }
  return false;
}

bool HashPieces::has_short_form(std::string_view bytes) const {
  bool found = false;
  kHexLetters.visit_runs(bytes, kShortestOwnStart, [&](size_t start, std::string_view word) {
    if (word.size() >= kPieceLength) return;
    const std::string lower = to_lower(word);
    found = found || ends_.contains(lower) ||
            ((own_hash_.starts_with(lower) || own_hash_.ends_with(lower)) && stands_alone(bytes, start, word.size()));
  });
  return found;
}

void visit_digests(std::string_view bytes, const std::function<void(std::string_view)>& visit) {
  constexpr std::string_view kAlphabets = "0123456789abcdef0123456789ABCDEF0123456789abcdef";
  kHexLetters.visit_runs(bytes, kPieceLength, [&](size_t start, std::string_view word) {
    if (has_between(word, '0', '9') && has_between(word, 'A', 'f') && stands_alone(bytes, start, word.size()) &&
        !has_text(kAlphabets, word))
      visit(word);
  });
  // Of MD5, SHA-1, SHA-256 and SHA-512.
  constexpr std::array<size_t, 4> kLengths{22, 27, 43, 86};
  kBase64Letters.visit_runs(bytes, kLengths[0], [&](size_t start, std::string_view word) {
    const std::string_view after = bytes.substr(start + word.size(), 3);
    const bool is_marked =
        bytes.substr(0, start).ends_with("sha256=") || after.starts_with(word.size() % 4 == 2 ? "==" : "=\n");
    // The bits that fill the last letter are 0, which tells most of a script's `long_NAME=` from a digest.
    const bool ends_right = has_text(word.size() % 4 == 2 ? "AQgw" : "AEIMQUYcgkosw048", word.substr(word.size() - 1));
    if (is_marked && ends_right && contains(kLengths, word.size()) && has_between(word, 'a', 'z') &&
        has_between(word, 'A', 'Z'))
      visit(word);
  });
}

bool is_monotonous(std::string_view word) {
  constexpr size_t kFewestRepeats = 5;
  const auto enough = static_cast<std::ptrdiff_t>(std::max(kFewestRepeats, word.size() / 2));
  return std::ranges::any_of(kHexDigits, [&](char c) { return std::ranges::count(word, c) >= enough; });
}

Strings digest_spellings(const std::string& hex) {
  const std::string bytes = from_hex(hex);
  return {hex, base64(bytes), url_safe(base64(bytes))};
}

}  // namespace bld::audit
