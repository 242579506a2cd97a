#pragma once

// Finds packages' hashes in any bytes. Header-only, for the shim.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

namespace bld {

constexpr size_t kHashLength = 32;

// What stands for each hash: a label.
using Stamps = std::map<std::string, std::string, std::less<>>;

inline bool is_hash_digit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); }

// Calls visit(offset, entry of `stamps`) for each mention, in order.
template <class Visit>
void visit_stamps(std::string_view bytes, const Stamps& stamps, Visit&& visit) {
  // There may be hundreds of hashes, so look for their form. From the end of a window, most of it is skipped.
  for (size_t at = 0; at + kHashLength <= bytes.size();) {
    size_t end = at + kHashLength;
    while (end > at && is_hash_digit(bytes[end - 1])) --end;
    const auto found = end == at ? stamps.find(bytes.substr(at, kHashLength)) : stamps.end();
    if (found != stamps.end()) visit(at, *found);
    at = found != stamps.end() ? at + kHashLength : std::max(end, at + 1);
  }
}

inline bool is_stamped(std::string_view bytes, const Stamps& stamps) {
  bool found = false;
  visit_stamps(bytes, stamps, [&](size_t /*at*/, const auto& /*stamp*/) { found = true; });
  return found;
}

// The text with each hash replaced by what stands for it. It serves to compare, and never to change a built file.
inline std::string masked(std::string_view text, const Stamps& stamps) {
  std::string result;
  size_t done = 0;
  visit_stamps(text, stamps, [&](size_t at, const auto& stamp) {
    result.append(text.substr(done, at - done)).append(stamp.second);
    done = at + kHashLength;
  });
  return result.append(text.substr(done));
}

}  // namespace bld
