#include "engine/slurm_files.hpp"

#include <fcntl.h>

#include "store/artifact.hpp"
#include "store/verify.hpp"

namespace bld::engine::slurm {
namespace {

constexpr const char* kShelfManifest = "manifest.json";

}  // namespace

// A manifest has room for all of it, and a version.
void Order::write(const fs::path& file) const {
  os::write_file(file, write_manifest({.name = package, .inputs = inputs, .variants = {{.level = level, .key = key}}}));
}

Order Order::read(const fs::path& file) {
  const Manifest order = read_manifest(os::read_file(file), file);
  return {order.name, order.variants.front().level, order.variants.front().key, order.inputs};
}

void Shelf::put(Manifest manifest, const store::StagedArtifact& artifact) const {
  clear();
  fs::create_directories(folder_.parent_path());
  fs::rename(artifact.folder, folder_);
  manifest.root = root_;
  manifest.variants = {artifact.artifact};
  os::write_file(folder_ / kShelfManifest, write_manifest(manifest));
}

bool Shelf::is_filled() const {
  look_afresh(root_, folder_);
  return os::is_present(folder_ / kShelfManifest);
}

Manifest Shelf::manifest() const {
  return read_manifest(os::read_file(folder_ / kShelfManifest), folder_ / kShelfManifest);
}

bool Shelf::is_sound() const {
  try {
    if (!is_filled() || manifest().root != root_) return false;
    const store::StagedArtifact staged = artifact();
    return store::compare_files(staged.artifact.files, store::scan_tree(staged.tree(), root_)).empty() &&
           store::compare_files(staged.artifact.root_files, store::scan_tree(staged.root_files(), root_)).empty();
  } catch (const Error&) {
    return false;
  } catch (const fs::filesystem_error&) {
    return false;
  }
}

void Shelf::release() const { fs::remove(folder_ / kShelfManifest); }

void Shelf::clear() const {
  release();
  os::remove_tree(folder_);
}

void look_afresh(const fs::path& root, const fs::path& path) {
  fs::path folder = root;
  for (const auto& part : path.lexically_relative(root) / ".") {
    const os::Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    folder /= part;
  }
}

}  // namespace bld::engine::slurm
