#include "relocate/relocate.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <memory>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/path_forms.hpp"
#include "base/zip.hpp"
#include "os/interrupt.hpp"
#include "os/replace.hpp"

namespace bld::relocate {
namespace {

constexpr size_t kShortestPadding = 12;
constexpr size_t kLongestName = 200;

// Edits what a gzip file or each member of a zip archive holds, and packs it again.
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

int alias_length(const Manifest& origin, const Artifact& artifact) {
  return static_cast<int>(origin.root.size() + 1 + artifact.padding.size());
}

Strings files_with_finding(const Artifact& artifact, std::string_view check) {
  Strings files;
  for (const Finding& finding : artifact.audit.findings) {
    if (finding.check == check) add_unique(files, finding.file);
  }
  return files;
}

// For the root /opt/sw, "-I/opt/sw" names it. "/opt/swig" and "/srv/opt/sw" do not.
bool names_root(std::string_view text, size_t at, size_t end) {
  if (end < text.size() && is_word_character(text[end], "._-+@")) return false;
  size_t start = at;
  while (start > 0 && is_word_character(text[start - 1], "._-+@")) --start;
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
      next.applies = names_root;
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

void check_root_for_builds(const fs::path& root, int alias_length) {
  const std::string text = root.string();
  const std::string advice = "choose another with --root, or with 'root' in build.yaml";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= 0x80 || is_word_character(c, "/._-+@")) continue;
    throw Error::usage("the root '{}' contains {}, which configure scripts and makefiles cannot take", text,
                       c == ' ' ? "a space" : fmt::format("'{}'", c))
        .hint(advice);
  }
  const size_t longest = static_cast<size_t>(alias_length) - kShortestPadding - 1;
  if (text.size() > longest) {
    throw Error::usage("the root '{}' has {} characters, and at most {} fit", text, text.size(), longest)
        .hint(advice + "; or build with a longer 'padding' under 'packages'");
  }
}

std::string make_padding(const fs::path& root, int alias_length, const std::string& salt) {
  const size_t length = static_cast<size_t>(alias_length) - root.string().size() - 1;
  // Letters that hex digits lack, so that no package hash is taken for a piece of padding.
  constexpr std::string_view kLetters = "ghjkmnpqrstuvwxz";
  std::string padding = ".";
  for (std::string digest = fmt::format("{} {}", alias_length, salt); padding.size() < length;) {
    digest = sha256(digest);
    for (const char digit : digest)
      padding += kLetters[static_cast<size_t>(digit <= '9' ? digit - '0' : digit - 'a' + 10)];
  }
  padding.resize(length);
  for (size_t at = kLongestName; at + 1 < length; at += kLongestName) padding[at] = '/';
  return padding;
}

void link_padding(const fs::path& root, const std::string& padding) {
  const fs::path link = root / padding;
  if (fs::is_symlink(link)) return;
  // Only an unsandboxed build has a real folder there, and no other run knows its name.
  if (os::is_real_folder(link)) os::remove_tree(link);
  os::make_folders(link.parent_path());
  std::error_code failure;
  fs::create_directory_symlink(root.lexically_relative(link.parent_path()), link, failure);
  if (failure && !fs::is_symlink(link)) throw Error::failure("cannot make " + link.string() + ": " + failure.message());
}

Strings unmovable_files(const Artifact& artifact) { return files_with_finding(artifact, "relocation"); }

void check_move(const Manifest& origin, const Artifact& artifact, const fs::path& root, bool insist) {
  if (origin.root == root) return;
  check_root_for_builds(root, alias_length(origin, artifact));
  const Strings files = unmovable_files(artifact);
  if (files.empty() || insist) return;
  throw Error::failure("{} was built in {}, and a move cannot mend the paths in {}", origin.name, origin.root,
                       join(files, ", "))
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

void rename_root(const fs::path& tree, const fs::path& final_tree, const std::string& alias, const fs::path& root) {
  const os::Replacements replacements = os::paired(text_forms(alias), text_forms(root.native()));
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    const auto status = fs::symlink_status(path);
    if (fs::is_symlink(status)) {
      const fs::path target = replace_all(fs::read_symlink(path).string(), alias, root.string());
      if (!target.is_absolute() || !os::is_within(target, root)) continue;
      fs::remove(path);
      fs::create_symlink(target.lexically_normal().lexically_relative((final_tree / name).parent_path()), path);
    } else if (fs::is_regular_file(status)) {
      if (is_text_around(os::MappedFile(path).bytes(), alias)) os::replace_in_file(path, replacements);
    }
  }
}

}  // namespace bld::relocate
