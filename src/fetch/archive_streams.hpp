#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <memory>

#include "os/files.hpp"

namespace bld::fetch {

// Sets the character set in which libarchive sees names, for this thread and scope.
class NameLocale {
 public:
  // Tar names pass unchanged only in the C locale; zip names need UTF-8.
  explicit NameLocale(bool zip);
  NameLocale(const NameLocale&) = delete;
  NameLocale& operator=(const NameLocale&) = delete;
  ~NameLocale() { ::uselocale(before_); }

 private:
  locale_t before_;
};

// libarchive's reading side. Damage is thrown as an Error that says what is wrong, without the file's name.
class ArchiveReader {
 public:
  // kStream gives one entry: the file's bytes after decompression.
  enum class Mode { kMembers, kStream };
  struct Block {
    std::string_view bytes;
    std::uint64_t offset = 0;
  };

  ArchiveReader(const fs::path& file, Mode mode);

  // Null at the end.
  archive_entry* next_entry();
  // Of the current entry.
  std::optional<Block> next_block();
  bool is_compressed() const { return archive_filter_count(reader_.get()) > 1; }

 private:
  [[noreturn]] void fail() const;

  os::Fd fd_;
  NameLocale locale_;
  std::unique_ptr<archive, int (*)(archive*)> reader_;
};

// Holes count too: a copy of the file fills them.
std::uint64_t declared_size(archive_entry* entry);
// Up to `count` bytes from the start of a file.
std::string first_bytes(const fs::path& file, size_t count);

// Writes an archive whose entries all have one owner and one time.
class Packer {
 public:
  struct Details {
    std::optional<unsigned> mode;  // by default 755 or 644
    std::string same_as;           // an earlier entry, to which this one is a hard link
    bool keeps_file_mode = false;  // for installed files, whose manifest has their modes
  };

  // The ending of `name` picks the compression.
  Packer(const fs::path& file, const fs::path& name);
  void add(const fs::path& path, const std::string& name, const Details& details);
  void finish();

 private:
  void check(int status) const;

  fs::path name_;
  os::Fd fd_;
  NameLocale locale_;
  std::unique_ptr<archive, int (*)(archive*)> writer_;
};

}  // namespace bld::fetch
