#include "store/artifact.hpp"

#include <fmt/format.h>

#include <sys/stat.h>
#include <set>

#include "base/path_forms.hpp"
#include "elf/info.hpp"
#include "store/links_and_times.hpp"

namespace bld::store {
namespace {

FileEntry::Type file_type(const fs::path& path, std::string_view bytes, const std::string& root) {
  if (!bytes.starts_with("\177ELF"))
    return is_text_around(bytes, root) ? FileEntry::Type::kText : FileEntry::Type::kData;
  const auto info = elf::inspect(path);
  if (!info || !info->x86_64) return FileEntry::Type::kData;
  if (info->kind == elf::Info::Kind::kProgram) return FileEntry::Type::kProgram;
  return info->kind == elf::Info::Kind::kLibrary ? FileEntry::Type::kLibrary : FileEntry::Type::kData;
}

}  // namespace

void normalize_modes(const fs::path& tree) {
  const auto status = fs::symlink_status(tree);
  if (fs::is_symlink(status)) return;
  if (!fs::is_directory(status) && !fs::is_regular_file(status)) {
    throw Error::failure(
        fmt::format("the build installed '{}', which is no file, folder or link", tree.filename().string()))
        .hint("remove it at the end of %install");
  }
  unsigned mode = (static_cast<unsigned>(status.permissions()) & 0755U) | S_IRUSR;
  // Whoever may read a program may run it.
  if ((mode & S_IXUSR) != 0) mode |= (mode & 0044U) >> 2U;
  const fs::perms wanted{fs::is_directory(status) ? 0755U : mode};
  if (wanted != status.permissions()) fs::permissions(tree, wanted);
  if (!fs::is_directory(status)) return;
  for (const auto& entry : fs::directory_iterator(tree)) normalize_modes(entry.path());
}

std::vector<FileEntry> scan_tree(const fs::path& tree, const fs::path& root) {
  std::vector<FileEntry> files;
  const Strings in_text = text_forms(root.native());
  const Strings in_data = binary_forms(root.native());
  const HardLinks hard_links = find_hard_links(tree);
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    const auto status = fs::symlink_status(path);
    FileEntry& entry = files.emplace_back(FileEntry{name, FileEntry::Type::kFolder});
    if (fs::is_symlink(status)) {
      entry.type = FileEntry::Type::kLink;
      entry.target = fs::read_symlink(path);
    } else if (const auto link = hard_links.find(name); link != hard_links.end()) {
      entry = *std::ranges::lower_bound(files, link->second, {}, &FileEntry::path);
      std::tie(entry.path, entry.same_as) = *link;
    } else if (fs::is_regular_file(status)) {
      const os::MappedFile file(path);
      entry.type = file_type(path, file.bytes(), root);
      entry.mode = os::mode_of(path);
      entry.size = file.bytes().size();
      entry.sha256 = sha256(file.bytes());
      entry.holds_root = holds_any(file.bytes(), entry.type == FileEntry::Type::kText ? in_text : in_data);
    }
  }
  return files;
}

Strings library_dirs(const std::vector<FileEntry>& files) {
  std::set<std::string> folders;
  for (const FileEntry& file : files) {
    if (file.type != FileEntry::Type::kLibrary) continue;
    const fs::path folder = fs::path(file.path).parent_path();
    folders.insert(folder.empty() ? "." : folder.string());
  }
  return {folders.begin(), folders.end()};
}

void make_real_folders(const fs::path& base, const fs::path& relative) {
  fs::path folder = base;
  for (const auto& part : relative) {
    folder /= part;
    const auto status = fs::symlink_status(folder);
    if (!fs::exists(status)) {
      fs::create_directory(folder);
      fs::permissions(folder, fs::perms{os::is_shared(folder.parent_path()) ? 02775U : 0755U});
    } else if (!fs::is_directory(status)) {
      throw Error::failure(fmt::format("bld needs '{}' to be a folder, and the build made it a link or a file",
                                       folder.lexically_relative(base).string()))
          .hint("make it a real folder in %install");
    }
  }
}

}  // namespace bld::store
