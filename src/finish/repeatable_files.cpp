#include <fmt/format.h>
#include <sys/stat.h>
#include <map>
#include "finish/finish.hpp"

namespace bld::finish {
namespace {

// The archives are edited in place: a library would write them anew, with another layout and compression.
// Each edit throws std::logic_error where the bytes are not what the format says.

void expect_at(const std::string& bytes, size_t at, std::string_view mark) {
  if (bytes.substr(at, mark.size()) != mark) throw std::invalid_argument("no archive");
}

size_t little_endian(const std::string& bytes, size_t at, size_t width) {
  size_t value = 0;
  while (width-- > 0) value = value << 8U | static_cast<unsigned char>(bytes.at(at + width));
  return value;
}

void put_32_bits(std::string& bytes, size_t at, std::uint32_t value) {
  for (size_t i = 0; i < 4; ++i) bytes.at(at + i) = static_cast<char>(value >> (8 * i));
}

// A member's header: name (16), time (12), owner (6), group (6), mode (8), size (10), end mark (2).
void settle_ar(std::string& bytes) {
  expect_at(bytes, 0, "!<arch>\n");
  for (size_t at = 8; at < bytes.size();) {
    expect_at(bytes, at + 58, "`\n");
    // The table of long names leaves these blank.
    if (bytes[at + 16] != ' ') bytes.replace(at + 16, 24, fmt::format("{0:<12}{0:<6}{0:<6}", 0));
    const size_t size = std::stoull(bytes.substr(at + 48, 10));
    if (size > bytes.size() - at - 60) throw std::invalid_argument("cut short");
    at += 60 + size + size % 2;
  }
}

void settle_gzip(std::string& bytes) {
  constexpr unsigned kHasHeaderChecksum = 2;
  expect_at(bytes, 0, "\x1f\x8b\x08");
  if ((little_endian(bytes, 3, 1) & kHasHeaderChecksum) == 0) put_32_bits(bytes, 4, 0);
}

void settle_zip_entry(std::string& bytes, size_t time_at, size_t extra_at, size_t extra_size) {
  constexpr std::uint32_t kSourceDateForDos = 0x00210000;
  constexpr size_t kUnixTimes = 0x5455;
  put_32_bits(bytes, time_at, kSourceDateForDos);
  for (size_t at = extra_at; at + 4 <= extra_at + extra_size;) {
    const size_t end = at + 4 + little_endian(bytes, at + 2, 2);
    if (end > extra_at + extra_size) return;
    if (little_endian(bytes, at, 2) == kUnixTimes) {
      for (size_t time = at + 5; time + 4 <= end; time += 4) put_32_bits(bytes, time, kSourceDate);
    }
    at = end;
  }
}

// The last record leads to the list of entries, and each entry to a second header before its data.
void settle_zip(std::string& bytes) {
  const size_t last = bytes.rfind("PK\5\6");
  expect_at(bytes, last, "PK\5\6");
  const auto u16 = [&](size_t at) { return little_endian(bytes, at, 2); };
  for (size_t left = u16(last + 10), at = little_endian(bytes, last + 16, 4); left > 0; --left) {
    expect_at(bytes, at, "PK\1\2");
    if ((u16(at + 8) & 1U) != 0) throw std::invalid_argument("the time is part of the password check");
    const size_t second = little_endian(bytes, at + 42, 4);
    expect_at(bytes, second, "PK\3\4");
    settle_zip_entry(bytes, second + 10, second + 30 + u16(second + 26), u16(second + 28));
    settle_zip_entry(bytes, at + 12, at + 46 + u16(at + 28), u16(at + 30));
    at += 46 + u16(at + 28) + u16(at + 30) + u16(at + 32);
  }
}

}  // namespace

FilesBySize files_by_size(const std::vector<fs::path>& folders) {
  FilesBySize files;
  for (const auto& folder : folders) {
    for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if (fs::is_regular_file(entry.symlink_status())) files.emplace(entry.file_size(), entry.path());
    }
  }
  return files;
}

void settle_sources(const fs::path& path, Settle what) {
  const auto status = fs::symlink_status(path);
  const bool folder = fs::is_directory(status);
  if (folder || (what != Settle::kFolders && fs::is_regular_file(status))) {
    const bool executable = folder || (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    fs::permissions(path, executable ? fs::perms{0755} : fs::perms{0644});
  }
  if (folder) {
    for (const auto& entry : fs::directory_iterator(path)) settle_sources(entry.path(), what);
  }
  if (folder || what == Settle::kAll) os::set_time(path, {kSourceDate, 0});
}

void settle_archives(const fs::path& tree, const std::vector<fs::path>& source_folders) {
  static const std::map<fs::path, void (*)(std::string&)> kEdits{
      {".a", settle_ar},    {".gz", settle_gzip}, {".tgz", settle_gzip}, {".svgz", settle_gzip},
      {".zip", settle_zip}, {".jar", settle_zip}, {".whl", settle_zip},  {".egg", settle_zip}};
  // Anything larger is data that no build makes, and would fill the memory.
  constexpr std::uintmax_t kLargest = std::uintmax_t{1} << 30U;
  std::optional<FilesBySize> sources;
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    const auto edit = kEdits.find(path.extension());
    if (edit == kEdits.end()) continue;
    const auto status = fs::symlink_status(path);
    if (!fs::is_regular_file(status) || fs::file_size(path) > kLargest) continue;
    const os::MappedFile original(path);
    std::string bytes(original.bytes());
    try {
      edit->second(bytes);
    } catch (const std::logic_error&) {
      continue;
    }
    if (bytes == original.bytes()) continue;
    if (!sources) sources = files_by_size(source_folders);
    const auto [first, end] = sources->equal_range(bytes.size());
    const auto same = [&](const auto& source) { return os::MappedFile(source.second).bytes() == original.bytes(); };
    if (std::none_of(first, end, same)) os::write_file(path, bytes, static_cast<unsigned>(status.permissions()));
  }
}

}  // namespace bld::finish
