#pragma once

#include "os/files.hpp"

namespace bld::fetch {

// How large a download may be, and what it may unpack to. All are far above real use.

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

// Unpacks a tar or zip archive, known by its content, as GNU tar would for an ordinary user with umask 022.
// Makes `folder`, and writes nothing outside it. After a failure, what was unpacked so far is still there.
void unpack(const fs::path& archive, const fs::path& folder, const UnpackLimits& limits = {});

// The one folder of an unpacked archive, or else `unpacked`. Hidden files and what macOS adds do not count.
fs::path top_folder_of(const fs::path& unpacked);

// Lays a layer of a container image over `folder`: it obeys whiteouts, leaves out devices, and keeps private modes.
void unpack_layer(const fs::path& archive, const fs::path& folder);

// The same names, contents, links and executable bits always give the same archive. Leaves out `.git`.
// `top_folder` may be empty. The ending of the name picks the compression; an unknown one gives gzip.
void pack(const fs::path& folder, const std::string& top_folder, const fs::path& archive);

// Makes of a wheel, a source archive or a folder what a pip:// source would give. `release` names the file inside.
void pack_as_pip_source(const fs::path& given, const std::string& release, const fs::path& archive);

}  // namespace bld::fetch
