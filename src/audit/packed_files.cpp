#include "audit/packed_files.hpp"

#include <archive_entry.h>
#include <fcntl.h>

#include "base/error.hpp"
#include "base/zip.hpp"
#include "elf/layout.hpp"
#include "fetch/archive.hpp"
#include "fetch/archive_streams.hpp"

namespace bld::audit {
namespace {

using ReadMode = fetch::ArchiveReader::Mode;

constexpr size_t kHeadBytes = 512;
constexpr size_t kDeepestArchive = 6;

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
// 7-Zip, RAR, RPM, SquashFS, lz4, lzip and lzma.
bool is_closed_to_us(std::string_view head) {
  return starts_with_any(
      head,
      {"7z\xbc\xaf", "Rar!\x1a", "\xed\xab\xee\xdb", "hsqs", "\x04\x22\x4d\x18", "LZIP\1", {"\x5d\0\0\x80\0", 5}});
}

char kind_of(const fs::path& file, std::string_view head) {
  if (is_compressed(head)) return head.starts_with('\x1f') ? 'g' : 'c';
  if (zip_start(os::MappedFile(file).bytes())) return 'z';
  return has_members(head) ? 't' : '\0';
}

// Why a file that is no archive may carry code that it unpacks, or nothing.
std::string payload_in(std::string_view bytes) {
  constexpr std::string_view kElf64 = "\177ELF\2\1\1";
  if (bytes.starts_with("!<arch>\n")) return "";
  if (!elf::payload_of(bytes).empty()) return "something is appended to it";
  for (size_t at = 0; (at = bytes.find(kElf64, at + 1)) != std::string_view::npos;) {
    if (const Machine* machine = machine_of_elf(bytes.substr(at)))
      return "an " + std::string(machine->title) + " file is embedded in it";
  }
  for (size_t at = 0; bytes.starts_with("#!") && (at = bytes.find('\n', at)) != std::string_view::npos;) {
    const std::string_view rest = bytes.substr(++at, kHeadBytes);
    if (is_compressed(rest) || has_members(rest) || is_closed_to_us(rest)) return "an archive follows the script";
  }
  return "";
}

class Unpacker {
 public:
  explicit Unpacker(const PackedVisitor& visitor) : visitor_(visitor) {}

  void open(const fs::path& file, const std::string& prefix, std::string layers) {
    const std::string head = fetch::first_bytes(file, kHeadBytes);
    if (is_closed_to_us(head)) throw Error::failure("bld does not open archives of this kind");
    const char kind = kind_of(file, head);
    if (kind == '\0' && visitor_.code && unread_.empty()) {
      unread_ = payload_in(os::MappedFile(file).bytes());
      if (!unread_.empty() && !prefix.empty()) unread_ = prefix.substr(0, prefix.size() - 1) + ": " + unread_;
    }
    if (kind == '\0') return;
    if (layers.size() == kDeepestArchive) throw Error::failure("its archives are nested too deep");
    layers += kind;
    fetch::ArchiveReader reader(file, is_compressed(head) ? ReadMode::kStream : ReadMode::kMembers);
    while (archive_entry* entry = reader.next_entry()) {
      tally_.add_entry(0);
      const char* name = archive_entry_pathname(entry);
      take(reader, is_compressed(head) ? prefix : prefix + (name != nullptr ? name : "?") + "/", layers);
    }
  }

  const std::string& unread() const { return unread_; }

 private:
  // Most members show in their first bytes that they need no copy.
  void take(fetch::ArchiveReader& reader, const std::string& name, const std::string& layers) {
    std::string head;
    auto block = reader.next_block();
    for (; block && head.size() < kHeadBytes; block = reader.next_block()) head += block->bytes;
    const std::string member = name.empty() ? "content" : name.substr(0, name.size() - 1);
    const bool is_packed = is_compressed(head) || has_members(head) || is_closed_to_us(head);
    if (!is_packed && visitor_.bytes) {
      for (; block; block = reader.next_block()) {
        tally_.add_bytes(block->bytes.size());
        if (head.size() > 2 * kPackedOverlap) {
          visitor_.bytes({member, layers, head, false});
          head.erase(0, head.size() - kPackedOverlap);
        }
        head += block->bytes;
      }
      return visitor_.bytes({member, layers, head, true});
    }
    if (!is_packed && !is_native(head) && !head.starts_with("#!")) return;
    const os::TempDir folder;
    const fs::path copy = folder / "member";
    const os::Fd out = os::open_file(copy, O_WRONLY | O_CREAT);
    os::write_all(out.get(), head, copy);
    for (tally_.add_bytes(head.size()); block; block = reader.next_block()) {
      tally_.add_bytes(block->bytes.size());
      ::lseek(out.get(), static_cast<off_t>(block->offset), SEEK_SET);
      os::write_all(out.get(), block->bytes, copy);
    }
    if (!is_packed) visitor_.code(copy, member);
    open(copy, name, layers);
  }

  const PackedVisitor& visitor_;
  std::string unread_;
  const fetch::UnpackLimits limits_{.bytes = std::uint64_t{4} << 30U};
  fetch::Tally tally_{limits_};
};

}  // namespace

std::string visit_packed_files(const fs::path& file, const PackedVisitor& visitor) {
  try {
    Unpacker unpacker(visitor);
    unpacker.open(file, "", "");
    return unpacker.unread();
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace bld::audit
