#include "programs/shim/build_id.hpp"

#include "programs/shim/files.hpp"
#include "programs/shim/moving_words.hpp"

namespace bld::shim {
namespace {

constexpr size_t kIdBytes = 20;
// The digest has only 16 bytes.
constexpr std::string_view kEndOfId = "\xb1\xd0\x01\x1d";

// 0 if it has none of the usual length.
off_t place_of_build_id(const os::Fd& file) {
  for (const auto& [name, section] : elf_sections(file)) {
    if (section.sh_type != SHT_NOTE) continue;
    const auto note = value_at<Elf64_Nhdr>(file, section.sh_offset);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU && note.n_descsz == kIdBytes)
      return static_cast<off_t>(section.sh_offset + sizeof note + sizeof ELF_NOTE_GNU);
  }
  return 0;
}

}  // namespace

void settle_build_id(const Settings& settings, const Call& call) {
  const auto names_an_id = [](const std::string& word) { return has(word, "build-id=0x"); };
  if (call.mode != Mode::kLink || std::ranges::any_of(call.arguments, names_an_id)) return;
  const std::string output = call.output.empty() ? "a.out" : call.output;
  const off_t at = place_of_build_id(open_regular_file(output));
  if (at == 0) return;
  const os::Fd file(trace::quiet_open(output, O_WRONLY));
  const auto write_id = [&](const std::string& id) { return ::pwrite(file.get(), id.data(), id.size(), at) > 0; };
  if (!write_id(std::string(kIdBytes, '\0'))) return;
  Words words = settings.words;
  words.insert(words.end(), settings.earlier_words.begin(), settings.earlier_words.end());
  const std::string digest = MovingWords(words).read(output).digest;
  std::string id;
  for (size_t i = 0; i < digest.size(); i += 2) id += static_cast<char>(std::stoi(digest.substr(i, 2), nullptr, 16));
  write_id(id.append(kEndOfId));
}

}  // namespace bld::shim
