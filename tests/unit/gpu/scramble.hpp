#pragma once

#include <array>
#include <random>
#include <string>

namespace bld::gpu {

inline void scramble(std::string& bytes, std::mt19937& random) {
  for (auto count = 1 + random() % 6; count > 0; --count) {
    const size_t at = random() % bytes.size();
    const size_t length = std::min<size_t>(1 + random() % 8, bytes.size() - at);
    bytes.replace(at, length, length, std::array{'\0', '\xff', static_cast<char>(random())}[random() % 3]);
  }
}

}  // namespace bld::gpu
