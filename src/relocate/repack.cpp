#include "relocate/repack.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <memory>

#include "base/error.hpp"
#include "base/zip.hpp"

namespace bld::relocate {

void replace_in_packed_file(const fs::path& path, const os::Replacements& replacements) {
  using Handle = std::unique_ptr<archive, int (*)(archive*)>;
  const os::MappedFile old(path);
  const std::optional<size_t> zip = zip_start(old.bytes());
  const os::TempDir scratch(path.parent_path());
  os::write_file(scratch / "head", old.bytes().substr(0, zip.value_or(0)));
  os::replace_in_file(scratch / "head", replacements);
  os::NewFile file(path);
  file.write(os::MappedFile(scratch / "head").bytes());

  const Handle in(archive_read_new(), archive_free);
  const Handle out(archive_write_new(), archive_free);
  const auto check = [](la_ssize_t status, const Handle& handle) {
    const char* reason = status < ARCHIVE_WARN ? archive_error_string(handle.get()) : nullptr;
    if (status < ARCHIVE_WARN) throw Error::failure(reason != nullptr ? reason : "the archive is damaged");
    return status;
  };
  if (zip) {
    archive_read_support_format_zip_seekable(in.get());
    archive_write_set_format_zip(out.get());
  } else {
    archive_read_support_filter_gzip(in.get());
    archive_read_support_format_raw(in.get());
    archive_write_add_filter_gzip(out.get());
    archive_write_set_filter_option(out.get(), "gzip", "timestamp", nullptr);
    archive_write_set_format_raw(out.get());
  }
  archive_write_set_bytes_in_last_block(out.get(), 1);
  check(archive_read_open_memory(in.get(), old.bytes().data(), old.bytes().size()), in);
  check(archive_write_open_fd(out.get(), file.fd()), out);
  for (archive_entry* entry = nullptr; check(archive_read_next_header(in.get(), &entry), in) != ARCHIVE_EOF;) {
    const fs::path member = scratch / "member";
    check(archive_read_data_into_fd(in.get(), os::open_file(member, O_WRONLY | O_CREAT | O_TRUNC).get()), in);
    os::replace_in_file(member, replacements);
    check(archive_write_header(out.get(), entry), out);
    const os::MappedFile content(member);
    for (std::string_view rest = content.bytes(); !rest.empty();) {
      const std::string_view block = rest.substr(0, size_t{1} << 20U);
      check(archive_write_data(out.get(), block.data(), block.size()), out);
      rest.remove_prefix(block.size());
    }
  }
  check(archive_write_close(out.get()), out);
  file.commit(os::mode_of(path));
}

}  // namespace bld::relocate
