#include "exec/slurm_files.hpp"

#include <fcntl.h>

#include <fmt/format.h>
#include <unistd.h>
#include <random>
#include "isa/level.hpp"
#include "os/lock.hpp"
#include "store/artifact.hpp"
#include "store/verify.hpp"

namespace bld::exec::slurm {
namespace {

constexpr const char* kJobFile = "job.json";
constexpr const char* kShelfManifest = "manifest.json";

// A node may not see the user's cache folder.
fs::path share_image(const Image& image, const store::Store& store) {
  const fs::path copy = store.image_folder() / image.digest;
  const os::FileLock lock(store.lock_file(".images"));
  if (!fs::exists(copy)) {
    const os::TempDir scratch(store.image_folder());
    os::copy_tree(image.folder, scratch / "image");
    fs::rename(scratch / "image", copy);
  }
  return fs::canonical(copy);
}

}  // namespace

Order Order::place(builder::Job job, const store::Store& store) {
  Order order(store.job_folder(job.package().name) / fmt::format("order-{:08x}", std::random_device()()));
  os::make_folders(order.folder_);
  fs::permissions(order.folder_, fs::perms::owner_all);
  int count = 0;
  const auto bring = [&](fs::path& path) {
    if (path.empty()) return;
    const fs::path copy = order.folder_ / "inputs" / std::to_string(count++) / path.filename();
    os::make_folders(copy.parent_path());
    fs::is_regular_file(fs::symlink_status(path)) ? os::link_or_copy(path, copy) : os::copy_tree(path, copy);
    path = copy;
  };
  for (builder::Sources::File& file : job.sources.files) bring(file.path);
  bring(job.specs);
  if (!job.settings.image.folder.empty()) job.settings.image.folder = share_image(job.settings.image, store);
  os::write_file(order.folder_ / kJobFile, builder::write_job(job), 0600);
  return order;
}

builder::Job Order::job() const { return builder::read_job(os::read_file(folder_ / kJobFile), folder_ / kJobFile); }

void Order::remove_inputs() const {
  fs::remove(folder_ / kJobFile);
  os::remove_tree(folder_ / "inputs");
}

void Order::remove() const {
  os::remove_tree(folder_);
  ::rmdir(folder_.parent_path().c_str());
}

void Shelf::put(const builder::Arrival& arrival) const {
  const store::StagedArtifact artifact = arrival.take(arrival.artifact);
  Manifest manifest = arrival.manifest;
  clear();
  os::make_folders(folder_.parent_path());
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
    if (!is_filled() || !store::is_installed_for(manifest(), root_)) return false;
    const store::StagedArtifact staged = artifact();
    const auto holds = [&](const auto& files, const fs::path& tree) {
      return store::compare_files(files, store::scan_tree(tree, root_, parse_level(staged.artifact.level).machine))
          .empty();
    };
    return holds(staged.artifact.files, staged.tree()) && holds(staged.artifact.root_files, staged.root_files());
  } catch (const Error&) {
    return false;
  } catch (const fs::filesystem_error&) {
    return false;
  }
}

builder::Arrival Shelf::arrival(fs::path log) const {
  builder::Arrival arrival = builder::Arrival::of(manifest(), artifact(), std::move(log));
  arrival.take = [folder = folder_](const Artifact& artifact) {
    fs::remove(folder / kShelfManifest);
    return store::StagedArtifact{artifact, folder};
  };
  return arrival;
}

void Shelf::clear() const {
  fs::remove(folder_ / kShelfManifest);
  os::remove_tree(folder_);
}

void look_afresh(const fs::path& root, const fs::path& path) {
  fs::path folder = root;
  for (const auto& part : path.lexically_relative(root) / ".") {
    const os::Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    folder /= part;
  }
}

}  // namespace bld::exec::slurm
