#include "audit/packed_files.hpp"

#include <archive_entry.h>
#include <fcntl.h>

#include "fetch/archive_reader.hpp"
#include "fetch/limits.hpp"

namespace bld::audit {
namespace {

using ReadMode = fetch::ArchiveReader::Mode;

constexpr size_t kHeadBytes = 512;
constexpr int kDeepestArchive = 6;

bool starts_with_any(std::string_view head, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return head.starts_with(mark); });
}

// gzip, xz, zstd and bzip2.
bool is_compressed(std::string_view head) {
  return starts_with_any(head, {"\x1f\x8b\x08", "\3757zXZ", "\x28\xb5\x2f\xfd", "BZh"});
}
bool has_members(std::string_view head) {
  return head.starts_with("PK\3\4") || head.substr(std::min<size_t>(257, head.size())).starts_with("ustar");
}
bool is_native(std::string_view head) { return starts_with_any(head, {"\177ELF", "!<arch>\n"}); }
// 7-Zip, RAR, RPM and SquashFS.
bool is_closed_to_us(std::string_view head) {
  return starts_with_any(head, {"7z\xbc\xaf", "Rar!\x1a", "\xed\xab\xee\xdb", "hsqs"});
}

class Unpacker {
 public:
  explicit Unpacker(const std::function<void(const fs::path&, const std::string&)>& visit) : visit_(visit) {}

  void open(const fs::path& file, const std::string& prefix, int depth) {
    const std::string head = fetch::first_bytes(file, kHeadBytes);
    if (is_closed_to_us(head)) throw Error::failure("bld does not open archives of this kind");
    if (!is_compressed(head) && !has_members(head)) return;
    if (depth == kDeepestArchive) throw Error::failure("its archives are nested too deep");
    fetch::ArchiveReader reader(file, is_compressed(head) ? ReadMode::kStream : ReadMode::kMembers);
    while (archive_entry* entry = reader.next_entry()) {
      tally_.add_entry(0);
      const char* name = archive_entry_pathname(entry);
      take(reader, is_compressed(head) ? prefix : prefix + (name != nullptr ? name : "?") + "/", depth);
    }
  }

 private:
  // Most members show in their first bytes that they are of no interest.
  void take(fetch::ArchiveReader& reader, const std::string& name, int depth) {
    std::string head;
    auto block = reader.next_block();
    for (; block && head.size() < kHeadBytes; block = reader.next_block()) head += block->bytes;
    if (!is_native(head) && !is_compressed(head) && !has_members(head) && !is_closed_to_us(head)) return;

    const os::TempDir folder;
    const fs::path copy = folder / "member";
    const os::Fd out = os::open_file(copy, O_WRONLY | O_CREAT);
    os::write_all(out.get(), head, copy);
    for (tally_.add_bytes(head.size()); block; block = reader.next_block()) {
      tally_.add_bytes(block->bytes.size());
      ::lseek(out.get(), static_cast<off_t>(block->offset), SEEK_SET);
      os::write_all(out.get(), block->bytes, copy);
    }
    is_native(head) ? visit_(copy, name.empty() ? "content" : name.substr(0, name.size() - 1))
                    : open(copy, name, depth + 1);
  }

  const std::function<void(const fs::path&, const std::string&)>& visit_;
  const fetch::UnpackLimits limits_{.bytes = std::uint64_t{4} << 30U};
  fetch::Tally tally_{limits_};
};

}  // namespace

std::string visit_packed_files(const fs::path& file,
                               const std::function<void(const fs::path&, const std::string&)>& visit) {
  try {
    Unpacker(visit).open(file, "", 0);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace bld::audit
