#include "programs/shim/build_id.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "programs/shim/cache_entry.hpp"
#include "programs/shim/moving_words.hpp"

namespace bld::shim {
namespace {

constexpr size_t kIdBytes = 20;

template <class Value>
Value value_at(std::string_view bytes, size_t at) {
  Value value{};
  if (at < bytes.size() && bytes.size() - at >= sizeof value) std::memcpy(&value, bytes.data() + at, sizeof value);
  return value;
}

// 0 if it has none of the usual length.
size_t place_of_build_id(std::string_view bytes) {
  const auto file = value_at<Elf64_Ehdr>(bytes, 0);
  for (size_t i = 0; bytes.starts_with("\177ELF\2") && i < file.e_shnum; ++i) {
    const auto section = value_at<Elf64_Shdr>(bytes, file.e_shoff + i * sizeof(Elf64_Shdr));
    const auto note = value_at<Elf64_Nhdr>(bytes, section.sh_offset);
    const size_t at = section.sh_offset + sizeof note + sizeof ELF_NOTE_GNU;
    if (section.sh_type == SHT_NOTE && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
        note.n_descsz == kIdBytes && at + kIdBytes <= bytes.size())
      return at;
  }
  return 0;
}

}  // namespace

void settle_build_id(const Settings& settings, const Call& call) {
  const auto names_an_id = [](const std::string& word) { return word.find("build-id=0x") != std::string::npos; };
  if (call.mode != Mode::kLink || std::ranges::any_of(call.arguments, names_an_id)) return;
  const std::string output = call.output.empty() ? "a.out" : call.output;
  std::optional<std::string> bytes = read_regular_file(output);
  const size_t at = bytes ? place_of_build_id(*bytes) : 0;
  if (!bytes || at == 0) return;
  bytes->replace(at, kIdBytes, kIdBytes, '\0');
  const std::string digest = quick_digest(MovingWords(settings.words).mask(*bytes));
  std::string id;
  for (size_t i = 0; i < digest.size(); i += 2) id += static_cast<char>(std::stoi(digest.substr(i, 2), nullptr, 16));
  const int fd = ::open(output.c_str(), O_WRONLY | O_CLOEXEC);
  if (::lseek(fd, static_cast<off_t>(at), SEEK_SET) > 0) write_bytes(fd, id.append(kSettledBuildId));
  ::close(fd);
}

}  // namespace bld::shim
