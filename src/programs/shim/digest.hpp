#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <string>

namespace bld::shim {

// Files are read in pieces of this size, so that the shim's memory does not follow the size of an object.
constexpr size_t kPieceBytes = size_t{128} << 10U;

// 128 bits in hex. It guards against accidents; whoever can write to the cache needs no collision.
class Digest {
 public:
  static constexpr size_t kLength = 32;

  Digest() { XXH3_128bits_reset(&state_); }

  Digest& add(std::string_view bytes) {
    XXH3_128bits_update(&state_, bytes.data(), bytes.size());
    return *this;
  }

  std::string hex() const {
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(&state_));
    std::string text;
    for (const unsigned byte : digest.digest) text += {"0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 15U]};
    return text;
  }

 private:
  XXH3_state_t state_{};
};

}  // namespace bld::shim
