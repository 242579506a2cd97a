#include "fetch/limits.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "fetch/archive_reader.hpp"

namespace bld::fetch {

std::string format_limit(std::uint64_t bytes) {
  if (bytes % (1U << 30U) == 0) return fmt::format("{} GiB", bytes >> 30U);
  return bytes % (1U << 20U) == 0 ? fmt::format("{} MiB", bytes >> 20U) : format_bytes(bytes);
}

void Tally::add_entry(std::uint64_t bytes) {
  if (++entries_ > limits_.entries) {
    throw Error::failure(fmt::format("it has more than the limit of {} entries", limits_.entries));
  }
  add_bytes(bytes);
}

void Tally::add_bytes(std::uint64_t bytes) {
  if (bytes > limits_.bytes - bytes_) {
    throw Error::failure("it unpacks to more than the limit of " + format_limit(limits_.bytes));
  }
  bytes_ += bytes;
}

void check_members(const fs::path& archive, const UnpackLimits& limits) {
  ArchiveReader reader(archive, ArchiveReader::Mode::kMembers);
  Tally tally(limits);
  while (archive_entry* entry = reader.next_entry()) tally.add_entry(declared_size(entry));
}

}  // namespace bld::fetch
