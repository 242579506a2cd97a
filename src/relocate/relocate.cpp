#include "relocate/relocate.hpp"

#include <fmt/format.h>

#include <cctype>

#include "base/path_forms.hpp"
#include "os/interrupt.hpp"
#include "relocate/padding.hpp"
#include "relocate/repack.hpp"

namespace bld::relocate {
namespace {

int alias_length(const Manifest& origin, const Artifact& artifact) {
  return static_cast<int>(origin.root.size() + 1 + artifact.padding.size());
}

bool is_part_of_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || has_text("._-+@", {&c, 1}); }

Strings files_with_finding(const Artifact& artifact, std::string_view check) {
  Strings files;
  for (const Finding& finding : artifact.audit.findings) {
    if (finding.check == check) add_unique(files, finding.file);
  }
  return files;
}

// For the root /opt/sw, "-I/opt/sw" names it. "/opt/swig" and "/srv/opt/sw" do not.
bool names_root(std::string_view text, size_t at, std::string_view rest) {
  if (!rest.empty() && is_part_of_name(rest.front())) return false;
  size_t start = at;
  while (start > 0 && is_part_of_name(text[start - 1])) --start;
  return start == at || (text[start] == '-' && (start == 0 || text[start - 1] != '/'));
}

class Mover {
 public:
  Mover(const Manifest& origin, const Artifact& artifact, const fs::path& root) {
    const int length = alias_length(origin, artifact);
    const Strings new_root = text_forms(root.native());
    // As built, and as an earlier move left it.
    for (const std::string& alias : {origin.root + "/" + artifact.padding, moved_alias(origin.root, length)}) {
      append(in_text_, os::paired(text_forms(alias), new_root));
      append(in_data_, os::paired(binary_forms(alias), binary_forms(moved_alias(root, length))));
    }
    const std::string arch = "/" + origin.arch + "/";
    append(in_text_, os::paired(text_forms(origin.root + arch), text_forms(root.native() + arch)));
    for (os::Replacement& next : os::paired(text_forms(origin.root), new_root)) {
      next.applies = [](std::string_view text, size_t at, size_t end) {
        return names_root(text, at, text.substr(end));
      };
      in_text_.push_back(std::move(next));
    }
  }

  void move_files(std::vector<FileEntry>& files, const fs::path& folder, const Strings& packed) const {
    std::map<std::string, const FileEntry*> mended;
    for (FileEntry& file : files) {
      if (const auto first = mended.find(file.same_as); first != mended.end()) {
        fs::remove(folder / file.path);
        os::link_or_copy(folder / file.same_as, folder / file.path);
        std::tie(file.size, file.sha256) = std::tie(first->second->size, first->second->sha256);
        continue;
      }
      if (!file.is_file() || (!file.holds_root && !contains(packed, file.path))) continue;
      os::throw_if_interrupted();
      const bool text = file.type == FileEntry::Type::kText;
      try {
        if (!text) require_same_lengths(folder / file.path);
        if (contains(packed, file.path)) {
          replace_in_packed_file(folder / file.path, in_data_);
        } else if (!os::replace_in_file(folder / file.path, text ? in_text_ : in_data_)) {
          continue;
        }
      } catch (const Error& error) {
        throw error.note("while mending the paths in " + file.path);
      }
      file.size = fs::file_size(folder / file.path);
      file.sha256 = os::sha256_file(folder / file.path);
      mended[file.path] = &file;
    }
  }

  std::string moved_text(std::string_view old) const { return os::replaced(old, in_text_); }

 private:
  void require_same_lengths(const fs::path& file) const {
    for (const os::Replacement& next : in_data_) {
      if (next.from.size() == next.to.size() || !holds_any(os::MappedFile(file).bytes(), {next.from})) continue;
      throw Error::failure("a wide string cannot take a root with another number of accented letters")
          .hint("choose another root");
    }
  }

  os::Replacements in_text_;
  os::Replacements in_data_;
};

}  // namespace

Strings unmovable_files(const Artifact& artifact) { return files_with_finding(artifact, "relocation"); }

void check_move(const Manifest& origin, const Artifact& artifact, const fs::path& root, bool insist) {
  if (origin.root == root) return;
  check_root_for_builds(root, alias_length(origin, artifact));
  const Strings files = unmovable_files(artifact);
  if (files.empty() || insist) return;
  throw Error::failure(fmt::format("{} was built in {}, and a move cannot mend the paths in {}", origin.name,
                                   origin.root, join(files, ", ")))
      .hint("--force-relocation moves it all the same");
}

void move(Artifact& artifact, const fs::path& tree, const fs::path& root_files, const Manifest& origin,
          const fs::path& root) {
  if (origin.root == root) return;
  const Mover mover(origin, artifact, root);
  mover.move_files(artifact.files, tree, files_with_finding(artifact, "packed-path"));
  mover.move_files(artifact.root_files, root_files, {});
  for (auto& flag : artifact.audit.flags) flag = mover.moved_text(flag);
  artifact.padding = make_padding(root, alias_length(origin, artifact));
}

}  // namespace bld::relocate
