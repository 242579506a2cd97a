#include "fetch/archive_streams.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.hpp"
#include "fetch/archive.hpp"
#include "os/interrupt.hpp"

namespace bld::fetch {

NameLocale::NameLocale(bool zip) {
  static const locale_t plain = ::newlocale(LC_CTYPE_MASK, "C", nullptr);
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  before_ = ::uselocale(zip && utf8 != nullptr ? utf8 : plain);
}

ArchiveReader::ArchiveReader(const fs::path& file, Mode mode)
    : fd_(os::open_file(file, O_RDONLY)),
      locale_(first_bytes(file, 4) == "PK\3\4"),
      reader_(archive_read_new(), archive_read_free) {
  archive* reader = reader_.get();
  // Not "all", which would hand a download to outside programs.
  for (const int filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_LZMA,
                           ARCHIVE_FILTER_LZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_LZ4, ARCHIVE_FILTER_COMPRESS}) {
    archive_read_support_filter_by_code(reader, filter);
  }
  if (mode == Mode::kStream) {
    archive_read_support_format_raw(reader);
  } else {
    archive_read_support_format_tar(reader);
    // The streaming reader would miss modes and links, and accept an archive whose end is lost.
    archive_read_support_format_zip_seekable(reader);
  }
  if (archive_read_open_fd(reader, fd_.get(), 65536) != ARCHIVE_OK) fail();
}

archive_entry* ArchiveReader::next_entry() {
  os::throw_if_interrupted();
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader_.get(), &entry);
  if (status == ARCHIVE_EOF) return nullptr;
  // A warning here is about a name outside the locale, which is then kept as bytes.
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
  return entry;
}

std::optional<ArchiveReader::Block> ArchiveReader::next_block() {
  os::throw_if_interrupted();
  const void* bytes = nullptr;
  size_t count = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(reader_.get(), &bytes, &count, &offset);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status != ARCHIVE_OK) fail();
  return Block{{static_cast<const char*>(bytes), count}, static_cast<std::uint64_t>(offset)};
}

void ArchiveReader::fail() const {
  const char* reason = archive_error_string(reader_.get());
  throw Error::failure(std::string("it is damaged, cut short, or no tar or zip archive (") +
                       (reason != nullptr ? reason : "it ends early") + ")");
}

std::uint64_t declared_size(archive_entry* entry) {
  return static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(entry), 0));
}

std::string first_bytes(const fs::path& file, size_t count) {
  std::string bytes(count, '\0');
  const ssize_t got = ::read(os::open_file(file, O_RDONLY).get(), bytes.data(), count);
  if (got < 0) throw Error::system("cannot read " + file.string());
  bytes.resize(static_cast<size_t>(got));
  return bytes;
}

std::string format_limit(std::uint64_t bytes) {
  if (bytes % (1U << 30U) == 0) return fmt::format("{} GiB", bytes >> 30U);
  return bytes % (1U << 20U) == 0 ? fmt::format("{} MiB", bytes >> 20U) : format_bytes(bytes);
}

void Tally::add_entry(std::uint64_t bytes) {
  if (++entries_ > limits_.entries) throw Error::failure("it has more than the limit of {} entries", limits_.entries);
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
