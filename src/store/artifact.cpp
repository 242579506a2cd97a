#include "store/artifact.hpp"

#include <fmt/core.h>

#include <set>

#include "elf/info.hpp"

namespace bld::store {
namespace {

bool is_text(std::string_view bytes) { return bytes.find('\0') == std::string_view::npos; }

unsigned mode_of(const fs::path& path) { return static_cast<unsigned>(fs::status(path).permissions()); }

FileEntry::Type file_type(const fs::path& path, std::string_view bytes) {
  if (!bytes.starts_with("\177ELF")) return is_text(bytes) ? FileEntry::Type::kText : FileEntry::Type::kData;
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
  const auto wanted =
      fs::is_directory(status) ? fs::perms{0755} : (status.permissions() & fs::perms{0755}) | fs::perms{0400};
  if (wanted != status.permissions()) fs::permissions(tree, wanted);
  if (!fs::is_directory(status)) return;
  for (const auto& entry : fs::directory_iterator(tree)) normalize_modes(entry.path());
}

void unpad_paths(const fs::path& tree, const fs::path& final_tree, const fs::path& root, const std::string& padding) {
  rename_root(tree, final_tree, root / padding, root);
}

void rename_root(const fs::path& tree, const fs::path& final_tree, const std::string& alias, const fs::path& root) {
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    const auto status = fs::symlink_status(path);
    if (fs::is_symlink(status)) {
      const fs::path target = replace_all(fs::read_symlink(path).string(), alias, root.string());
      if (!target.is_absolute() || !os::is_within(target, root)) continue;
      fs::remove(path);
      fs::create_symlink(target.lexically_normal().lexically_relative((final_tree / name).parent_path()), path);
    } else if (fs::is_regular_file(status)) {
      const os::MappedFile file(path);
      if (!is_text(file.bytes()) || !has_text(file.bytes(), alias)) continue;
      os::write_file(path, replace_all(file.bytes(), alias, root.string()), mode_of(path));
    }
  }
}

std::vector<FileEntry> scan_tree(const fs::path& tree, const fs::path& root) {
  std::vector<FileEntry> files;
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    const auto status = fs::symlink_status(path);
    FileEntry& entry = files.emplace_back(FileEntry{name, FileEntry::Type::kFolder});
    if (fs::is_symlink(status)) {
      entry.type = FileEntry::Type::kLink;
      entry.target = fs::read_symlink(path);
    } else if (fs::is_regular_file(status)) {
      const os::MappedFile file(path);
      entry.type = file_type(path, file.bytes());
      entry.mode = mode_of(path);
      entry.size = file.bytes().size();
      entry.sha256 = sha256(file.bytes());
      entry.holds_root = has_text(file.bytes(), root.string());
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

void rewrite_file(FileEntry& file, const fs::path& tree, std::string_view bytes) {
  os::write_file(tree / file.path, bytes, file.mode & 0755U);
  file.size = bytes.size();
  file.sha256 = sha256(bytes);
}

void make_real_folders(const fs::path& base, const fs::path& relative) {
  fs::path folder = base;
  for (const auto& part : relative) {
    folder /= part;
    const auto status = fs::symlink_status(folder);
    if (!fs::exists(status)) {
      fs::create_directory(folder);
      fs::permissions(folder, fs::perms{0755});
    } else if (!fs::is_directory(status)) {
      throw Error::failure(fmt::format("bld needs '{}' to be a folder, and the build made it a link or a file",
                                       folder.lexically_relative(base).string()))
          .hint("make it a real folder in %install");
    }
  }
}

}  // namespace bld::store
