#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <array>
#include "os/interrupt.hpp"
#include "relocate/relocate.hpp"
#include "store/artifact.hpp"
#include "store/entry.hpp"

namespace bld::store {
namespace {

constexpr size_t kArchiveBlock = 65536;

class Tar {
 protected:
  Tar(const fs::path& file, int flags, archive* handle)
      : fd_(os::open_file(file, flags)), handle_(handle, archive_free) {}

  // A warning is about a name outside the locale, which is then kept as bytes.
  void check(la_ssize_t status) const {
    os::throw_if_interrupted();
    if (status >= ARCHIVE_WARN && status != ARCHIVE_RETRY) return;
    const char* reason = archive_error_string(handle_.get());
    throw Error::failure("cannot use the archive: {}", reason != nullptr ? reason : "it is damaged");
  }

  os::Fd fd_;
  std::unique_ptr<archive, int (*)(archive*)> handle_;
};

class ArtifactWriter : Tar {
 public:
  explicit ArtifactWriter(const fs::path& file) : Tar(file, O_WRONLY | O_CREAT | O_TRUNC, archive_write_new()) {
    check(archive_write_set_format_gnutar(handle_.get()));
    check(archive_write_add_filter_zstd(handle_.get()));
    check(archive_write_set_bytes_in_last_block(handle_.get(), 1));
    check(archive_write_open_fd(handle_.get(), fd_.get()));
  }

  void add(const std::string& top, const FileEntry& file, const fs::path& source) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(), archive_entry_free);
    archive_entry_copy_pathname(header.get(), (top + file.path).c_str());
    if (!file.is_file()) {
      const bool link = file.type == FileEntry::Type::kLink;
      archive_entry_set_mode(header.get(), link ? AE_IFLNK | 0777U : AE_IFDIR | 0755U);
      if (link) archive_entry_copy_symlink(header.get(), file.target.c_str());
      return check(archive_write_header(handle_.get(), header.get()));
    }
    if (!file.same_as.empty()) {
      archive_entry_set_mode(header.get(), AE_IFREG | file.mode);
      archive_entry_copy_hardlink(header.get(), (top + file.same_as).c_str());
      return check(archive_write_header(handle_.get(), header.get()));
    }
    const os::MappedFile content(source);
    if (sha256(content.bytes()) != file.sha256) {
      throw Error::failure(source.string() + " has changed since it was installed");
    }
    archive_entry_set_mode(header.get(), AE_IFREG | file.mode);
    archive_entry_set_size(header.get(), static_cast<la_int64_t>(file.size));
    check(archive_write_header(handle_.get(), header.get()));
    for (size_t at = 0; at < file.size; at += kArchiveBlock) {
      const std::string_view block = content.bytes().substr(at, kArchiveBlock);
      check(archive_write_data(handle_.get(), block.data(), block.size()));
    }
  }

  void finish() { check(archive_write_close(handle_.get())); }
};

class ArtifactReader : Tar {
 public:
  explicit ArtifactReader(const fs::path& file) : Tar(file, O_RDONLY, archive_read_new()) {
    check(archive_read_support_filter_zstd(handle_.get()));
    check(archive_read_support_format_tar(handle_.get()));
    check(archive_read_open_fd(handle_.get(), fd_.get(), kArchiveBlock));
  }

  void unpack(const std::vector<FileEntry>& files, const fs::path& folder) {
    make_real_folders(folder.parent_path(), folder.filename());
    std::map<std::string, std::string> digests;
    for (const FileEntry& file : files) {
      archive_entry* header = nullptr;
      const int status = archive_read_next_header(handle_.get(), &header);
      check(status);
      if (status == ARCHIVE_EOF) throw Error::failure("the archive lacks " + file.path);
      const fs::path path = file.path;
      make_real_folders(folder, file.type == FileEntry::Type::kFolder ? path : path.parent_path());
      if (file.type == FileEntry::Type::kLink) fs::create_symlink(file.target, folder / path);
      if (!file.is_file()) continue;
      if (file.same_as.empty()) {
        unpack_file(file, folder / path);
        digests[file.path] = file.sha256;
      } else if (digests.contains(file.same_as) && digests[file.same_as] == file.sha256 &&
                 !os::is_present(folder / path)) {
        os::link_or_copy(folder / file.same_as, folder / path);
      } else {
        throw Error::failure(file.path + " is a hard link to no earlier file of the archive");
      }
    }
  }

 private:
  void unpack_file(const FileEntry& file, const fs::path& path) {
    const os::Fd out = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    Sha256 hash;
    std::array<char, kArchiveBlock> buffer;
    for (std::uint64_t left = file.size; left > 0;) {
      const la_ssize_t count = archive_read_data(handle_.get(), buffer.data(), std::min(left, buffer.size()));
      check(count);
      if (count <= 0) break;
      const std::string_view block(buffer.data(), static_cast<size_t>(count));
      hash.update(block);
      os::write_all(out.get(), block, path);
      left -= block.size();
    }
    if (hash.finish() != file.sha256) throw Error::failure(file.path + " in the archive differs from the manifest");
    if (::fchmod(out.get(), file.mode & 0755U) != 0) throw Error::system("cannot write " + path.string());
  }
};

}  // namespace

Entry pack_artifact(const Store& store, const Manifest& manifest, const Artifact& artifact,
                    const std::vector<Manifest>& packages, const fs::path& file) {
  ArtifactWriter writer(file);
  try {
    for (const FileEntry& entry : artifact.files) {
      writer.add("tree/", entry, installed_file(store, manifest, artifact, entry));
    }
    const fs::path root_files = kept_root_files(store.prefix(manifest), artifact.level);
    for (const FileEntry& entry : artifact.root_files) writer.add("root/", entry, root_files / entry.path);
  } catch (const Error& error) {
    throw error.hint(fmt::format("if the installed files are damaged, run 'bld build --rebuild {}'", manifest.name));
  }
  writer.finish();
  Entry entry{manifest, os::sha256_file(file), fs::file_size(file), host_needs(store, manifest, artifact, packages)};
  entry.manifest.variants = {artifact};
  entry.manifest.launchers.clear();
  entry.manifest.shadowing_dirs.clear();
  return entry;
}

void check_archive(const Entry& entry, const fs::path& file) {
  if (const std::uint64_t size = fs::file_size(file); size < entry.size) {
    throw Error::failure("the archive is cut short: it has {} of {} bytes", size, entry.size);
  }
  if (os::sha256_file(file) != entry.sha256) {
    throw Error::failure("the archive has been altered: its digest differs from the manifest's");
  }
}

StagedArtifact unpack_artifact(const Entry& entry, const fs::path& file, const fs::path& folder, const fs::path& root) {
  check_archive(entry, file);
  StagedArtifact staged{entry.artifact(), folder};
  os::make_folders(folder);
  ArtifactReader reader(file);
  reader.unpack(staged.artifact.files, staged.tree());
  reader.unpack(staged.artifact.root_files, staged.root_files());
  relocate::move(staged.artifact, staged.tree(), staged.root_files(), entry.manifest, root);
  return staged;
}

}  // namespace bld::store
