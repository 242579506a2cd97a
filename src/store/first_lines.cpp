#include <fmt/format.h>
#include <utility>
#include "isa/level_table.hpp"
#include "store/artifact.hpp"
#include "store/install.hpp"

namespace bld::store {
namespace {

constexpr size_t kLongestFirstLine = 255;
// Only the baseline's root files are installed, so it makes the links that a level's longer paths will need.
constexpr size_t kRoomForLevel = std::string_view("/variants/skylake-avx512").size();
constexpr std::string_view kShortLinks = ".bld/short";

std::string with_short_links(std::string line, const StagedArtifact& staged, const Manifest& manifest,
                             const fs::path& root) {
  const Strings earlier = keys_of(staged.artifact.earlier_names);
  for (const auto& directory : concat({manifest.directory()}, manifest.dependency_directories(), earlier)) {
    const std::string prefix = root / directory / "";
    if (!has_text(line, prefix)) continue;
    const fs::path link = fs::path(kShortLinks) / sha256(directory).substr(0, 12);
    line = replace_all(line, prefix, (root / link / "").string());
    os::make_folders(staged.root_files());
    make_real_folders(staged.root_files(), kShortLinks);
    fs::remove(staged.root_files() / link);
    fs::create_directory_symlink(fs::path("../..") / directory, staged.root_files() / link);
  }
  return line;
}

}  // namespace

void shorten_first_lines(StagedArtifact& staged, const Manifest& manifest, const fs::path& root) {
  bool changed = false;
  for (FileEntry& file : staged.artifact.files) {
    if (file.type != FileEntry::Type::kText || !file.holds_root || (file.mode & 0100U) == 0) continue;
    const os::MappedFile script(staged.tree() / file.path);
    const std::string_view line = script.bytes().substr(0, script.bytes().find('\n'));
    const size_t room = has_text(line, "/variants/") ? 0 : kRoomForLevel;
    if (!line.starts_with("#!") || line.size() + room <= kLongestFirstLine) continue;
    const std::string shorter = with_short_links(std::string(line), staged, manifest, root);
    // Beyond the interpreter's name the kernel only cuts the line.
    const std::string_view command = std::string_view(shorter).substr(2);
    if (2 + std::min(command.find_first_of(" \t", command.find_first_not_of(" \t")), command.size()) >
        kLongestFirstLine) {
      throw Error::failure("the interpreter of {} has a longer path than the kernel reads", file.path)
          .hint("choose a shorter root");
    }
    if (shorter == line) continue;
    os::NewFile shortened(staged.tree() / file.path);
    shortened.write(shorter);
    shortened.write(script.bytes().substr(line.size()));
    shortened.commit(file.mode & 0755U);
    file.size = fs::file_size(staged.tree() / file.path);
    file.sha256 = os::sha256_file(staged.tree() / file.path);
    changed = true;
  }
  if (!changed) return;
  const std::vector<FileEntry> before = std::exchange(
      staged.artifact.root_files, scan_tree(staged.root_files(), root, find_level(staged.artifact.level)->machine));
  for (FileEntry& file : staged.artifact.root_files) {
    for (const FileEntry& known : before) file = known.path == file.path && known.is_file() ? known : file;
  }
}

}  // namespace bld::store
