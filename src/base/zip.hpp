#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace bld {

// Where the zip archive in these bytes starts. A program or a #! line may come before it.
inline std::optional<size_t> zip_start(std::string_view bytes) {
  constexpr size_t kLastRecord = 22;
  constexpr size_t kDirectoryEntry = 46;
  if (bytes.starts_with("PK\3\4")) return 0;
  const size_t last = bytes.size() - std::min(bytes.size(), kLastRecord);
  if (bytes.size() < kLastRecord || !bytes.substr(last).starts_with("PK\5\6")) return std::nullopt;
  const auto number = [&](size_t at) {
    std::uint32_t value = 0;
    std::memcpy(&value, bytes.data() + at, sizeof value);
    return size_t{value};
  };
  const size_t size = number(last + 12);
  if (size < kDirectoryEntry || size + number(last + 16) > last) return std::nullopt;
  const size_t start = last - size - number(last + 16) + number(last - size + 42);
  return start < last && bytes.substr(start).starts_with("PK\3\4") ? std::optional(start) : std::nullopt;
}

}  // namespace bld
