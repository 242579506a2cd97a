#pragma once

// The traces that a hash leaves where it does not stand whole.

#include <cstdint>
#include <functional>
#include <unordered_set>

#include "base/stamps.hpp"
#include "base/text.hpp"

namespace bld::audit {

class HashPieces {
 public:
  HashPieces(const Stamps& hashes, std::string own_hash);

  // Any eight characters of one: in either case, backwards, in base64 or hex, and with NULs, blanks or quotes between.
  bool lie_in(std::string_view bytes) const;
  // A word that is the start or the end of one, and shorter than that.
  bool has_short_form(std::string_view bytes) const;

 private:
  void add(std::string_view spelling);

  std::string own_hash_;
  std::unordered_set<std::string> ends_;
  std::unordered_set<std::uint64_t> pieces_;
  std::vector<bool> filter_;
};

// Each word that looks like a digest in hex or base64.
void visit_digests(std::string_view bytes, const std::function<void(std::string_view)>& visit);
// Whether one letter is half of it, as where a table of 16-bit numbers spells a word. Of 32 random ones, 1 in 10^9 is.
bool is_monotonous(std::string_view word);
// The words in which a file may give that SHA-256.
Strings digest_spellings(const std::string& hex);

}  // namespace bld::audit
