#include "store/install.hpp"
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include "isa/level_table.hpp"
#include "os/lock.hpp"
#include "relocate/relocate.hpp"
#include "store/artifact.hpp"
#include "store/derived.hpp"
#include "store/earlier_names.hpp"
#include "store/frozen.hpp"
#include "store/verify.hpp"

namespace bld::store {
namespace {

void link_entries(const std::vector<FileEntry>& entries, const fs::path& from, const fs::path& to,
                  const Strings& launchers, Duplicate duplicate) {
  make_real_folders(to.parent_path(), to.filename());
  for (const FileEntry& entry : entries) {
    const bool is_moved = contains(launchers, entry.path);
    if (entry.type == FileEntry::Type::kFolder) make_real_folders(to, entry.path);
    if (entry.type == FileEntry::Type::kLink) fs::create_symlink(entry.target, to / entry.path);
    if (entry.is_file())
      duplicate(from / (is_moved ? baseline_file(from, entry.path) : fs::path(entry.path)), to / entry.path);
  }
}

// By hard link, never by symbolic link, which would change $ORIGIN.
void share_equal_files(const Manifest& manifest, const fs::path& prefix) {
  const Artifact& baseline = manifest.variants.front();
  for (const Artifact& artifact : manifest.variants) {
    if (&artifact == &baseline) continue;
    for (const FileEntry& file : artifact.files) {
      const FileEntry* twin = baseline.find(file.path);
      if (!file.is_file() || twin == nullptr || twin->sha256 != file.sha256 || twin->mode != file.mode) continue;
      const fs::path copy = variant_tree(prefix, artifact.level) / file.path;
      fs::remove(copy);
      os::link_or_copy(prefix / file.path, copy);
    }
  }
}

// The build's sandbox knew no group, and its folders were closed to the other members.
void give_to_group_of(const fs::path& root, const fs::path& prefix) {
  const auto shared = os::status_of(root);
  if ((shared.st_mode & S_ISGID) == 0) return;
  for (const auto& name : concat(os::list_tree(prefix), {"."})) {
    // That fails for a user who is no member.
    if (::lchown((prefix / name).c_str(), static_cast<uid_t>(-1), shared.st_gid) != 0) continue;
    if (os::is_real_folder(prefix / name)) ::chmod((prefix / name).c_str(), 02755U | (shared.st_mode & S_IWGRP));
  }
}

}  // namespace

fs::path installed_file(const Store& store, const Manifest& manifest, const Artifact& artifact, const FileEntry& file) {
  const fs::path tree = manifest.tree(store.prefix(manifest), artifact.level);
  const bool is_moved = artifact.level == manifest.variants.front().level && contains(manifest.launchers, file.path);
  return tree / (is_moved ? baseline_file(tree, file.path) : fs::path(file.path));
}

StagedArtifact extract_artifact(const Store& store, const Manifest& manifest, const Artifact& artifact,
                                const fs::path& folder, Duplicate duplicate) {
  const fs::path prefix = store.prefix(manifest);
  StagedArtifact staged{artifact, folder};
  os::make_folders(folder);
  try {
    link_entries(artifact.files, manifest.tree(prefix, artifact.level), staged.tree(),
                 artifact.level == manifest.variants.front().level ? manifest.launchers : Strings{}, duplicate);
    link_entries(artifact.root_files, kept_root_files(prefix, artifact.level), staged.root_files(), {}, duplicate);
  } catch (const Error& error) {
    throw error.hint(fmt::format("the installed files are damaged: remove {} and build again", prefix.string()));
  }
  return staged;
}

void rehearse_install(Manifest manifest, const fs::path& tree, const fs::path& prefix, const fs::path& launcher) {
  const Artifact& artifact = manifest.variants.back();
  const fs::path place = manifest.tree("", artifact.level);
  std::vector<FileEntry>& front = manifest.variants.front().files;
  for (FileEntry& file : front) {
    // A link that leaves a variant's tree counts on that tree's depth.
    const fs::path folder = fs::path(file.path).parent_path();
    if (file.type == FileEntry::Type::kLink && (folder / file.target).lexically_normal().native().starts_with(".."))
      file.target = (place / folder / file.target).lexically_normal().lexically_proximate(folder);
  }
  link_entries(front, tree, prefix, {}, os::link_or_copy);
  if (!place.empty()) {
    make_real_folders(prefix, layout::kVariants);
    link_entries(artifact.files, tree, prefix / place, {}, os::link_or_copy);
  }
  add_level_choice(manifest, prefix, launcher, true);
}

Manifest install(const Store& store, Manifest manifest, std::vector<StagedArtifact> artifacts, const fs::path& launcher,
                 const Warn& warn, const os::Sysroot& system) {
  std::ranges::sort(artifacts, {}, [](const StagedArtifact& staged) { return find_level(staged.artifact.level); });
  manifest.variants.clear();
  const os::TempDir scratch(store.work_folder(manifest.name));
  const fs::path staged = scratch / "prefix";
  for (StagedArtifact& next : artifacts) {
    const bool baseline = manifest.variants.empty();
    for (const char* reserved : {layout::kVariants, ".bld"}) {
      if (next.artifact.find(reserved) == nullptr) continue;
      throw Error::failure("the build installed '{}', a name that bld keeps for itself", reserved)
          .hint("move or remove it in %install");
    }
    shorten_first_lines(next, manifest, store.final_root());
    restore_hard_links(next.tree(), recorded_hard_links(next.artifact.files));
    if (!baseline) make_real_folders(staged, layout::kVariants);
    fs::rename(next.tree(), baseline ? staged : variant_tree(staged, next.artifact.level));
    if (!next.artifact.root_files.empty()) {
      make_real_folders(staged, kept_root_files("", next.artifact.level));
      fs::rename(next.root_files(), kept_root_files(staged, next.artifact.level));
    }
    manifest.variants.push_back(std::move(next.artifact));
  }
  manifest.root = store.final_root();
  if (manifest.variants.front().root_files.empty()) manifest.post.clear();
  share_equal_files(manifest, staged);
  give_one_time(staged);
  const std::vector<FileEntry> derived = add_derived_files(store, manifest, staged, launcher, system);
  for (const auto& folder : manifest.shadowing_dirs) {
    warn(
        fmt::format("{} of {} stays out of LD_LIBRARY_PATH: a library there has the name of one of the host's, and "
                    "lacks symbols that the host's programs may need",
                    folder, manifest.name));
  }
  make_real_folders(staged, fs::path(kManifestFile).parent_path());
  give_to_group_of(store.root(), staged);
  os::write_file(staged / kManifestFile, manifest_with_record(manifest, derived));

  for (const Artifact& artifact : manifest.variants) relocate::link_padding(store.root(), artifact.padding);
  require_own_place(store, manifest.directory());
  const os::FileLock unfrozen = lock_unfrozen(store, manifest.directory());
  // Until the swap, after which others can see whose the files are.
  std::optional<os::FileLock> lock;
  if (!manifest.variants.front().root_files.empty()) lock.emplace(store.lock_file(kRootFilesLock));
  install_root_files(store, manifest, staged, warn, system);
  rescue_foreign_files(store, manifest.directory(), warn);
  // Until the swap, only this lease tells `bld gc` that the earlier prefixes are needed.
  const Strings names = keys_of(manifest.earlier_names());
  std::optional<Lease> lease;
  if (!names.empty()) lease.emplace(store, names);
  link_earlier_names(store, manifest);
  swap_in(store, staged, manifest.directory());
  return manifest;
}

}  // namespace bld::store
