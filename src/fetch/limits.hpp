#pragma once

// How large a download may be, and what it may unpack to. All are far above real use.

#include "os/files.hpp"

namespace bld::fetch {

constexpr std::uint64_t kMaxDownloadBytes = std::uint64_t{32} << 30U;

struct UnpackLimits {
  std::uint64_t bytes = std::uint64_t{64} << 30U;
  std::uint64_t entries = 2'000'000;
};

// In the unit that the manual gives it in.
std::string format_limit(std::uint64_t bytes);

// Counts what an archive unpacks to, and throws once that is past a limit.
class Tally {
 public:
  explicit Tally(const UnpackLimits& limits) : limits_(limits) {}

  void add_entry(std::uint64_t bytes);
  void add_bytes(std::uint64_t bytes);
  // Past a hundredth of a limit.
  bool is_large() const { return bytes_ > limits_.bytes / 100 || entries_ > limits_.entries / 100; }
  const UnpackLimits& limits() const { return limits_; }

 private:
  UnpackLimits limits_;
  std::uint64_t bytes_ = 0;
  std::uint64_t entries_ = 0;
};

// Reads an archive's headers to the end, and writes nothing. Throws if it is damaged or past a limit.
void check_members(const fs::path& archive, const UnpackLimits& limits);

}  // namespace bld::fetch
