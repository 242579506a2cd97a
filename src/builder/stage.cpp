#include "builder/workspace.hpp"

#include <random>

#include "os/access.hpp"
#include "relocate/relocate.hpp"
#include "store/artifact.hpp"
#include "store/derived.hpp"
#include "store/store.hpp"

namespace bld::builder {
namespace {

bool lies_in_prefix(const fs::path& root, fs::path relative) {
  for (; !relative.empty(); relative = relative.parent_path()) {
    if (os::is_present(root / relative / store::kManifestFile)) return true;
  }
  return false;
}

}  // namespace

Stage::Stage(const Job& job, Machine& machine, const std::string& level, const Dependencies& visible,
             const fs::path& folder)
    : root_(machine.store.root()),
      tree_(job.plan.directory(job.package())),
      folder_(folder),
      visible_(visible),
      upstreams_(store::upstream_roots(machine.store, visible.packages)) {
  const bool sandboxed = job.settings.sandbox;
  if (level != job.package().variants.front().level) tree_ = variant_tree(tree_, level);
  padding_ =
      relocate::make_padding(root_, job.package().padding, sandboxed ? "" : std::to_string(std::random_device()()));
  if (!sandboxed) {
    folder_ = alias();
    fs::create_directory_symlink(folder_, folder);
  }
  fs::create_directories(folder_);
  // What a build makes must not depend on whether the root is setgid.
  fs::permissions(folder_, fs::perms{0755});
  fs::create_directories(tree().parent_path());
  const Strings direct = job.package().direct_dependencies();
  for (const Manifest* dependency : visible.packages) {
    places_.insert(dependency->directory());
    for (const auto& directory : dependency->kept()) {
      if (fs::exists(root_ / directory)) places_.insert(directory);
    }
    if (&dependency->artifact_for(level) != dependency->variants.data() || !contains(direct, dependency->name))
      continue;
    const fs::path directory = dependency->directory();
    for (const auto& name : dependency->launchers)
      stand_ins_[directory / name] = directory / store::baseline_file(root_ / directory, name);
  }
  for (const fs::path& directory : places_) {
    const fs::path prefix = root_ / directory;
    fs::create_directories(sandboxed ? folder_ / directory : folder_ / directory.parent_path());
    if (!sandboxed) fs::create_directory_symlink(prefix, folder_ / directory);
    if (fs::is_symlink(prefix)) upstream_stamps_[prefix] = os::stamp_of(prefix / store::kManifestFile);
  }
  for (const Manifest* dependency : visible.packages) earlier_names_.merge(dependency->earlier_names());
  std::erase_if(earlier_names_, [&](const auto& entry) { return !places_.contains(entry.second); });
  for (const auto& [name, successor] : earlier_names_)
    fs::create_directory_symlink(fs::path(successor).filename(), folder_ / name);
  // Not the root's own, which users and unrelated packages may have added to.
  given_ = store::compose_root_files(machine.store, visible.packages);
  for (const auto& [path, file] : given_) file.write(folder_, path);
}

std::vector<sandbox::Mount> Stage::mounts(bool writable) const {
  using Kind = sandbox::Mount::Kind;
  // The root may lie inside a folder of the host that the sandbox shows.
  std::vector<sandbox::Mount> mounts{{Kind::kEmpty, {}, root_},
                                     {writable ? Kind::kWritable : Kind::kReadOnly, folder_, alias()}};
  // The dependencies know the root by its plain name and by their own aliases.
  std::set<std::string> paddings;
  std::set<fs::path> top_names{*tree_.begin()};
  for (const fs::path& directory : places_) mounts.push_back({Kind::kReadOnly, root_ / directory, alias() / directory});
  for (const Manifest* dependency : visible_.packages) {
    for (const Artifact& artifact : dependency->variants) paddings.insert(artifact.padding);
    for (const FileEntry& file : dependency->variants.front().root_files)
      top_names.insert(*fs::path(file.path).begin());
  }
  // Those of an upstream root know it by other names again, which lead to the same places.
  for (const fs::path& upstream : upstreams_) {
    mounts.push_back({Kind::kEmpty, {}, upstream});
    for (const auto& padding : paddings) mounts.push_back({Kind::kLink, alias(), upstream / padding});
    for (const auto& name : top_names) mounts.push_back({Kind::kLink, alias() / name, upstream / name});
  }
  paddings.erase(padding_);
  for (const auto& padding : paddings) mounts.push_back({Kind::kLink, alias(), root_ / padding});
  for (const auto& name : top_names) mounts.push_back({Kind::kLink, alias() / name, root_ / name});
  return mounts;
}

std::vector<sandbox::Mount> Stage::real_files() const {
  std::vector<sandbox::Mount> mounts;
  for (const auto& [file, real] : stand_ins_)
    mounts.push_back({sandbox::Mount::Kind::kReadOnly, root_ / real, alias() / file});
  return mounts;
}

fs::path Stage::on_host(const fs::path& seen) const {
  // The kernel names it without links.
  const fs::path top = fs::weakly_canonical(root_) / padding_;
  for (const fs::path& start : {alias(), top}) {
    if (os::is_within(seen, start / tree_)) return folder_ / seen.lexically_relative(start);
    if (os::is_within(seen, start)) return root_ / seen.lexically_relative(start);
  }
  const bool is_installed = os::is_within(seen, fs::weakly_canonical(root_)) && !has_text(seen.native(), "/.bld/work/");
  return is_installed ? seen : fs::path();
}

void Stage::make_tree() const { store::make_real_folders(folder_, tree_); }

// Whether it is a dependency's file of the root that the build left as it was.
bool Stage::is_unchanged(const std::string& path) const {
  return given_.contains(path) && store::RootFile::read(folder_ / path) == given_.at(path);
}

void Stage::mark_appended(store::StagedArtifact& artifact, const std::map<std::string, bool>& only_appended) const {
  for (FileEntry& file : artifact.artifact.root_files) {
    if (file.type != FileEntry::Type::kText) continue;
    const auto given = given_.find(file.path);
    if (given == given_.end()) {
      if (only_appended.contains(file.path) && only_appended.at(file.path)) file.earlier_lines = 0;
    } else if (const std::string& before = given->second.bytes;
               !given->second.link && (before.empty() || before.ends_with('\n')) &&
               os::read_file(artifact.root_files() / file.path).starts_with(before)) {
      file.earlier_lines = static_cast<int>(std::ranges::count(before, '\n'));
    }
  }
}

void Stage::harvest(const store::StagedArtifact& artifact) const {
  // An upstream root knows nothing of our leases, and may have emptied what the build had mounted.
  for (const auto& [prefix, stamp] : upstream_stamps_) {
    if (os::stamp_of(prefix / store::kManifestFile) == stamp) continue;
    throw Error::failure("the upstream root replaced " + store::package_of(prefix) + " during this build")
        .hint("run bld again");
  }
  make_tree();
  fs::create_directories(artifact.root_files());
  fs::rename(tree(), artifact.tree());
  for (const fs::path& directory : places_) {
    store::make_real_folders(folder_, directory.parent_path());
    os::remove_tree(folder_ / directory);
  }
  for (const auto& entry : earlier_names_) os::remove_tree(folder_ / entry.first);
  store::normalize_modes(folder_);
  for (const auto& path : os::list_tree(folder_)) {
    if (os::is_real_folder(folder_ / path) || is_unchanged(path)) continue;
    const fs::path relative = path;
    if (path.starts_with('.') || lies_in_prefix(root_, relative)) {
      throw Error::failure("the build wrote '" + path + "' below the root, where it does not belong to this package")
          .hint("install below %i");
    }
    store::make_real_folders(artifact.root_files(), relative.parent_path());
    fs::rename(folder_ / path, artifact.root_files() / path);
  }
}

void Stage::discard(const fs::path& folder) {
  if (!fs::is_symlink(folder)) return os::remove_tree(folder);
  // Once the package is installed its alias is a link, and must stay.
  const fs::path alias = fs::read_symlink(folder);
  if (os::is_real_folder(alias)) os::remove_tree(alias);
  fs::remove(folder);
}

}  // namespace bld::builder
