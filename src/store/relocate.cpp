#include "store/relocate.hpp"

#include <fmt/core.h>

#include <cctype>

#include "os/interrupt.hpp"
#include "store/artifact.hpp"
#include "store/padding.hpp"

namespace bld::store {
namespace {

int alias_length(const Manifest& origin, const Artifact& artifact) {
  return static_cast<int>(origin.root.size() + 1 + artifact.padding.size());
}

bool is_part_of_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || has_text("._-+@", {&c, 1}); }

class Mover {
 public:
  Mover(const Manifest& origin, const Artifact& artifact, const fs::path& root)
      : old_root_(origin.root),
        new_root_(root),
        arch_folder_("/" + origin.arch + "/"),
        old_aliases_{origin.root + "/" + artifact.padding, moved_alias(origin.root, alias_length(origin, artifact))},
        new_alias_(moved_alias(root, alias_length(origin, artifact))) {}

  void move_files(std::vector<FileEntry>& files, const fs::path& folder) const {
    for (FileEntry& file : files) {
      if (!file.is_file() || !file.holds_root) continue;
      os::throw_if_interrupted();
      const os::MappedFile old(folder / file.path);
      const bool text = file.type == FileEntry::Type::kText;
      const std::string bytes = text ? moved_text(old.bytes()) : with_aliases_as(old.bytes(), new_alias_);
      if (bytes != old.bytes()) rewrite_file(file, folder, bytes);
    }
  }

  std::string moved_text(std::string_view old) const {
    const std::string text = with_aliases_as(old, old_root_);
    std::string result;
    size_t done = 0;
    for (size_t at = 0; (at = text.find(old_root_, at)) != std::string::npos;) {
      if (!names_root(text, at)) {
        ++at;
        continue;
      }
      result.append(text, done, at - done).append(new_root_);
      done = at += old_root_.size();
    }
    return result.append(text, done);
  }

 private:
  std::string with_aliases_as(std::string_view bytes, const std::string& path) const {
    return replace_all(replace_all(bytes, old_aliases_[1], path), old_aliases_[0], path);
  }

  // For the root /opt/sw, "-I/opt/sw" names it. "/opt/swig" and "/srv/opt/sw" do not.
  bool names_root(std::string_view text, size_t at) const {
    const std::string_view rest = text.substr(at + old_root_.size());
    if (rest.starts_with(arch_folder_)) return true;
    if (!rest.empty() && is_part_of_name(rest.front())) return false;
    size_t start = at;
    while (start > 0 && is_part_of_name(text[start - 1])) --start;
    return start == at || (text[start] == '-' && (start == 0 || text[start - 1] != '/'));
  }

  std::string old_root_;
  std::string new_root_;
  std::string arch_folder_;
  Strings old_aliases_;  // as built, and as an earlier move left it
  std::string new_alias_;
};

}  // namespace

Strings unmovable_files(const Artifact& artifact) {
  Strings files;
  for (const Finding& finding : artifact.audit.findings) {
    if (finding.check == "relocation") add_unique(files, finding.file);
  }
  return files;
}

void check_move(const Manifest& origin, const Artifact& artifact, const fs::path& root, bool insist) {
  if (origin.root == root) return;
  check_root_for_builds(root, alias_length(origin, artifact));
  const Strings files = unmovable_files(artifact);
  if (files.empty() || insist) return;
  throw Error::failure(fmt::format("{} was built in {}, and a move cannot mend the paths in {}", origin.name,
                                   origin.root, join(files, ", ")))
      .hint("--force-relocation moves it all the same");
}

void relocate(StagedArtifact& staged, const Manifest& origin, const fs::path& root) {
  if (origin.root == root) return;
  Artifact& artifact = staged.artifact;
  const Mover mover(origin, artifact, root);
  mover.move_files(artifact.files, staged.tree());
  mover.move_files(artifact.root_files, staged.root_files());
  for (auto& flag : artifact.audit.flags) flag = mover.moved_text(flag);
  artifact.padding = make_padding(root, alias_length(origin, artifact));
}

}  // namespace bld::store
