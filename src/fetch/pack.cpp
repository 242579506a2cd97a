#include <fcntl.h>

#include "base/error.hpp"
#include "fetch/archive.hpp"
#include "fetch/archive_streams.hpp"
#include "os/interrupt.hpp"

namespace bld::fetch {
namespace {

// 2000-01-01. Not 0: zip, and so Python's wheels, cannot hold a time before 1980. Pinned digests depend on it.
constexpr time_t kPackTime = 946684800;

int compression_for(const fs::path& archive) {
  const std::string ending = to_lower(archive.extension().string());
  if (ending == ".tar" || ending == ".zip") return ARCHIVE_FILTER_NONE;
  if (ending == ".bz2" || ending == ".tbz2" || ending == ".tbz") return ARCHIVE_FILTER_BZIP2;
  if (ending == ".xz" || ending == ".txz") return ARCHIVE_FILTER_XZ;
  if (ending == ".zst" || ending == ".tzst") return ARCHIVE_FILTER_ZSTD;
  return ARCHIVE_FILTER_GZIP;
}

}  // namespace

Packer::Packer(const fs::path& file, const fs::path& name)
    : name_(name),
      fd_(os::open_file(file, O_WRONLY | O_CREAT | O_TRUNC)),
      locale_(name.extension() == ".zip"),
      writer_(archive_write_new(), archive_write_free) {
  archive* writer = writer_.get();
  const int filter = compression_for(name);
  // GNU's format takes long names as bytes; pax would add headers that differ between library versions.
  check(archive_write_set_format(writer, name.extension() == ".zip" ? ARCHIVE_FORMAT_ZIP : ARCHIVE_FORMAT_TAR_GNUTAR));
  check(archive_write_add_filter(writer, filter));
  if (filter == ARCHIVE_FILTER_GZIP) check(archive_write_set_filter_option(writer, "gzip", "timestamp", nullptr));
  check(archive_write_set_bytes_in_last_block(writer, 1));
  check(archive_write_open_fd(writer, fd_.get()));
}

void Packer::add(const fs::path& path, const std::string& name, const Details& details) {
  os::throw_if_interrupted();
  const auto status = fs::symlink_status(path);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  archive_entry_copy_pathname(entry.get(), name.c_str());
  archive_entry_set_mtime(entry.get(), kPackTime, 0);
  std::optional<os::MappedFile> content;
  if (fs::is_directory(status)) {
    archive_entry_set_mode(entry.get(), AE_IFDIR | details.mode.value_or(0755U));
  } else if (fs::is_symlink(status)) {
    archive_entry_set_mode(entry.get(), AE_IFLNK | 0777U);
    archive_entry_copy_symlink(entry.get(), fs::read_symlink(path).c_str());
  } else if (fs::is_regular_file(status)) {
    const unsigned own = static_cast<unsigned>(status.permissions()) & 0755U;
    const unsigned usual = (own & 0100U) != 0 ? 0755U : 0644U;
    archive_entry_set_mode(entry.get(), AE_IFREG | details.mode.value_or(details.keeps_file_mode ? own : usual));
    if (details.same_as.empty())
      archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.emplace(path).bytes().size()));
    if (!details.same_as.empty()) archive_entry_copy_hardlink(entry.get(), details.same_as.c_str());
  } else {
    return;
  }
  check(archive_write_header(writer_.get(), entry.get()));
  for (std::string_view left = content ? content->bytes() : ""; !left.empty(); os::throw_if_interrupted()) {
    const std::string_view piece = left.substr(0, size_t{1} << 20U);
    if (archive_write_data(writer_.get(), piece.data(), piece.size()) < 0) check(ARCHIVE_FATAL);
    left.remove_prefix(piece.size());
  }
}

void Packer::finish() { check(archive_write_close(writer_.get())); }

void Packer::check(int status) const {
  if (status == ARCHIVE_OK || status == ARCHIVE_WARN) return;
  const char* reason = archive_error_string(writer_.get());
  throw Error::failure("cannot write {}: {}", name_.string(), reason != nullptr ? reason : "libarchive");
}

void pack(const fs::path& folder, const std::string& top_folder, const fs::path& archive) {
  const Strings names = os::list_tree(folder);
  const os::TempDir beside(os::absolute_path(archive).parent_path());
  Packer packer(beside / "part", archive);
  if (!top_folder.empty()) packer.add(folder / ".", top_folder, {});
  for (const auto& name : names) {
    if (!has_text("/" + name + "/", "/.git/")) packer.add(folder / name, fs::path(top_folder) / name, {});
  }
  packer.finish();
  fs::rename(beside / "part", archive);
}

}  // namespace bld::fetch
