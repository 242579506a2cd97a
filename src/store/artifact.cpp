#include "store/artifact.hpp"

#include <sys/stat.h>

#include <ctime>
#include <set>

#include "base/path_forms.hpp"
#include "base/pyc.hpp"
#include "elf/info.hpp"
#include "store/derived.hpp"

namespace bld::store {
namespace {

FileEntry::Type file_type(const fs::path& path, std::string_view bytes, const std::string& root,
                          const Machine& machine) {
  if (!bytes.starts_with("\177ELF"))
    return is_text_around(bytes, root) ? FileEntry::Type::kText : FileEntry::Type::kData;
  const auto info = elf::inspect(path);
  if (!info || info->machine != machine.elf_type) return FileEntry::Type::kData;
  if (info->kind == elf::Info::Kind::kProgram) return FileEntry::Type::kProgram;
  return info->kind == elf::Info::Kind::kLibrary ? FileEntry::Type::kLibrary : FileEntry::Type::kData;
}

struct Inode {
  struct stat status {};
  Strings names;
};

std::map<ino_t, Inode> inodes_of(const fs::path& tree) {
  std::map<ino_t, Inode> inodes;
  for (const auto& name : os::list_tree(tree)) {
    const auto status = os::status_of(tree / name, ::lstat);
    if (S_ISREG(status.st_mode)) inodes.try_emplace(status.st_ino, Inode{status}).first->second.names.push_back(name);
  }
  return inodes;
}

}  // namespace

void normalize_modes(const fs::path& tree) {
  const auto status = fs::symlink_status(tree);
  if (fs::is_symlink(status)) return;
  if (!fs::is_directory(status) && !fs::is_regular_file(status)) {
    throw Error::failure("the build installed '{}', which is no file, folder or link", tree.filename().string())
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

std::vector<FileEntry> scan_tree(const fs::path& tree, const fs::path& root, const Machine& machine) {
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
      entry.type = file_type(path, file.bytes(), root, machine);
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
      throw Error::failure("bld needs '{}' to be a folder, and the build made it a link or a file",
                           folder.lexically_relative(base).string())
          .hint("make it a real folder in %install");
    }
  }
}

HardLinks find_hard_links(const fs::path& tree) {
  HardLinks links;
  for (const auto& [number, inode] : inodes_of(tree)) {
    for (size_t i = 1; i < inode.names.size(); ++i) links[inode.names[i]] = inode.names[0];
  }
  return links;
}

HardLinks recorded_hard_links(const std::vector<FileEntry>& files) {
  HardLinks links;
  for (const FileEntry& file : files) {
    if (!file.same_as.empty()) links[file.path] = file.same_as;
  }
  return links;
}

HardLinks hard_links_within_folders(const std::vector<Manifest>& packages) {
  HardLinks links;
  for (const Manifest& package : packages) {
    for (const Artifact& artifact : package.variants) {
      const fs::path tree = package.tree(package.directory(), artifact.level);
      std::map<std::pair<std::string, fs::path>, fs::path> firsts;
      for (const FileEntry& file : artifact.files) {
        // For these, the file itself lies under another name.
        const bool is_moved = &artifact == package.variants.data() && contains(package.launchers, file.path);
        const fs::path path = tree / (is_moved ? mirrored(file.path) : fs::path(file.path));
        const auto [first, is_new] =
            firsts.try_emplace({file.same_as.empty() ? file.path : file.same_as, path.parent_path()}, path);
        if (!is_new && first->second.native() < path.native()) links[path] = first->second;
      }
    }
  }
  return links;
}

void restore_hard_links(const fs::path& tree, const HardLinks& links) {
  std::map<std::string, std::map<std::string, fs::path>> versions;  // by first name, then by digest
  for (const auto& [name, first] : links) {
    std::error_code gone;
    if (fs::equivalent(tree / name, tree / first, gone) || !fs::exists(tree / name) || !fs::exists(tree / first))
      continue;
    if (versions[first].empty()) versions[first][os::sha256_file(tree / first)] = tree / first;
    const auto [equal, is_new] = versions[first].try_emplace(os::sha256_file(tree / name), tree / name);
    if (is_new) continue;
    fs::remove(tree / name);
    os::link_or_copy(equal->second, tree / name);
  }
}

void give_one_time(const fs::path& prefix) {
  std::map<ino_t, Inode> inodes = inodes_of(prefix);
  timespec time{};
  std::erase_if(inodes, [&](const auto& entry) {
    const auto& [status, names] = entry.second;
    if (status.st_nlink > names.size() && status.st_mtime > time.tv_sec) time = status.st_mtim;
    return status.st_nlink > names.size();
  });
  if (time.tv_sec == 0) time.tv_sec = std::time(nullptr);
  for (const auto& [number, inode] : inodes) os::set_time(prefix / inode.names[0], time);
  // Python before 3.7 takes a compiled file only if its source has the very time that it names.
  for (const auto& [number, inode] : inodes) {
    const fs::path file = prefix / inode.names[0];
    const auto wanted = file.extension() == ".pyc" ? pyc::source_time(os::MappedFile(file).bytes()) : std::nullopt;
    if (wanted) os::set_time(pyc::source_of(file), {*wanted, 0});
  }
}

}  // namespace bld::store
