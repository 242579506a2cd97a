#include "programs/shim/word_trail.hpp"
#include "programs/shim/files.hpp"

namespace bld::shim {
namespace {

// Whether a path that the tools have recorded in the file stands there whole, as they write it into an ELF section.
bool shows_its_paths(const std::string& path) {
  // A Fortran module is compressed, and names no file but its own source, without the folder.
  if (path.ends_with(".mod") || path.ends_with(".smod")) return true;
  const std::vector<ElfSection> sections = elf_sections(open_regular_file(path));
  return !sections.empty() && std::ranges::none_of(sections, [](const ElfSection& section) {
    const std::string& name = section.name;
    return (section.header.sh_flags & SHF_COMPRESSED) != 0 || name.starts_with(".zdebug") || has(name, ".lto") ||
           has(name, "fatbin") || has(name, "offload");
  });
}

}  // namespace

void WordTrail::add_input(const Content& content) {
  (content.is_text ? in_text : kept).insert(content.words.begin(), content.words.end());
  names_a_file = names_a_file || content.names_a_file;
}

void WordTrail::add_output(const std::string& path, const Content& content) {
  kept.insert(content.words.begin(), content.words.end());
  has_packed_output = has_packed_output || (!(in_text.empty() && in_paths.empty()) && !shows_its_paths(path));
}

void WordTrail::conclude(const Call& call, CacheEntry& entry) const {
  const auto has_option = [&](std::string_view start) {
    return std::ranges::any_of(call.options, [&](const std::string& option) { return option.starts_with(start); });
  };
  Definitions fixed = kept;
  // Code that counts its branches has a checksum of each file's path.
  if (has_packed_output || has_option("-fprofile")) fixed.insert(in_paths.begin(), in_paths.end());
  // Debug information may hold the macros that the preprocessor has dropped.
  if (has_packed_output && has_option("-g")) fixed.insert(in_text.begin(), in_text.end());
  entry.kept_words.assign(fixed.begin(), fixed.end());
  std::ranges::set_difference(in_text, fixed, std::back_inserter(entry.text_words));
  if (names_a_file) std::ranges::set_difference(in_paths, fixed, std::back_inserter(entry.path_words));
}

}  // namespace bld::shim
