// The folders of the releases. Each change is prepared under a hidden name, and takes effect with one rename.

#include <fmt/format.h>

#include "model/plan.hpp"
#include "release/release.hpp"
#include "store/current.hpp"
#include "store/earlier_names.hpp"
#include "store/frozen.hpp"

namespace bld::release {
namespace {

constexpr const char* kRecordFile = "release.json";

fs::path folder_of(const store::Store& store, const std::string& name) {
  return store.root() / store::kReleaseFolder / name;
}

// The lock is held, so whatever has that name was left by a run that was killed.
fs::path fresh_place(const store::Store& store) {
  os::make_folders(folder_of(store, ""));
  os::remove_tree(folder_of(store, ".next"));
  return folder_of(store, ".next");
}

// The members come first. A restamped one also reaches earlier prefixes, and through them what those need.
Strings needed_prefixes(const store::Store& store, const Release& release, const Manifests& manifests) {
  Strings all;
  std::set<std::string> seen;
  const auto add = [&](const std::string& directory) {
    if (!directory.empty() && seen.insert(directory).second) all.push_back(directory);
  };
  for (const Member& member : release.members) add(member.directory);
  for (size_t next = 0; next < all.size();) {
    const fs::path directory = all[next++];
    if (store::is_earlier_name(store.root() / directory))
      add(directory.parent_path() / fs::read_symlink(store.root() / directory));
    const std::optional<Manifest> other = manifests.contains(directory) ? std::nullopt : store.find(directory);
    if (!other && !manifests.contains(directory)) continue;
    const Manifest& manifest = other ? *other : manifests.at(directory);
    for (const auto& below : concat(manifest.dependency_directories(), manifest.kept())) add(below);
    for (const auto& entry : store::needed_names(manifest)) add(entry.first);
  }
  return all;
}

// One Tcl file names them all for both tools, since Lmod starts an interpreter for each such file.
// Environment Modules remembers a virtual module by its real file, and so can unload it after `release use`.
constexpr std::string_view kRcStart = R"(#%Module1.0
proc bld_module {name file hidden} {
  if {[llength [info commands module-virtual]]} { module-virtual $name $file }
  foreach hide {module-hide hide-version} {
    if {$hidden && [llength [info commands $hide]]} { return [$hide $name] }
  }
}
)";

Macros module_files(const fs::path& root, const Release& release, const Manifests& manifests) {
  const fs::path folder = root / module_folder(release.name);
  Macros versions;
  std::map<std::string, int> counts;
  std::set<std::string> taken;
  store::ModuleGraph graph;
  graph.manifest_of = [&](const std::string& directory) -> const Manifest& { return manifests.at(directory); };
  graph.version_of = [&](const std::string& directory) { return versions.at(directory); };
  for (const Member& member : release.members) {
    versions.emplace(member.directory, member.module);
    taken.insert(member.package() + "/" + member.module);
    ++counts[member.package()];
    graph.add_libraries(member.package(), store::library_names(manifests.at(member.directory)));
  }
  Macros files;
  std::string rc(kRcStart);
  for (const Member& member : release.members) {
    env::Module module = graph.module_of(manifests.at(member.directory), member.module, member.presets);
    module.lasting_folder = folder;
    files.merge(env::module_files(manifests.at(member.directory), root, module));
    const std::string name = member.package() + "/" + member.module;
    rc += fmt::format("bld_module {} {} {:d}\n", name, (folder / name).string(), !member.listed);
    if (!member.listed || (counts[member.package()] == 1 && member.presets.empty())) continue;
    for (const std::string& version : Strings{"default", member.version}) {
      if (!taken.insert(member.package() + "/" + version).second) continue;
      rc += env::module_version_line(name, version) + "\n";
      if (version == "default") files[member.package() + "/.modulerc.lua"] = store::lua_default(name);
    }
  }
  files[".modulerc"] = rc;
  return files;
}

void require_known(const store::Store& store, const std::string& name) {
  const Strings names = store::release_names(store);
  if (contains(names, name)) return;
  throw Error::usage("there is no release '{}' in {}", name, store.root().string())
      .hint(names.empty() ? "make one with 'bld release create NAME'" : "the releases are " + join(names, ", "));
}

bool has_the_same(const store::Store& store, const Release& release) {
  return contains(store::release_names(store), release.name) && read(store, release.name).members == release.members;
}

}  // namespace

fs::path module_folder(const std::string& name) { return fs::path(store::kReleaseFolder) / name / "modulefiles"; }

std::string current_name(const store::Store& store) {
  std::error_code none;
  return fs::read_symlink(folder_of(store, store::kCurrentRelease), none);
}

Release read(const store::Store& store, const std::string& name) {
  require_known(store, name == store::kCurrentRelease && !current_name(store).empty() ? current_name(store) : name);
  const fs::path file = folder_of(store, name) / kRecordFile;
  return parse(os::read_file(file), file);
}

os::FileLock lock(const store::Store& store) {
  return os::FileLock(store.lock_file(store::kReleaseLock), store::say_waiting("installing a package or a release"));
}

void require_new(const store::Store& store, const std::string& name) {
  check_name(name);
  if (os::is_present(folder_of(store, name)))
    throw Error::failure("{} exists, and a release never changes", folder_of(store, name).string())
        .hint("choose another name");
}

void freeze(const store::Store& store, const Release& release, const Manifests& manifests) {
  require_new(store, release.name);
  const fs::path next = fresh_place(store);
  for (const auto& [path, text] : module_files(store.final_root(), release, manifests))
    os::write_file(next / "modulefiles" / path, text);
  os::write_file(next / kRecordFile, serialize(release));
  os::write_file(next / store::kFrozenList, join(needed_prefixes(store, release, manifests), "\n") + "\n");
  // Its users are everyone, whatever the umask of its maker.
  for (const auto& name : concat(os::list_tree(next), {".", ".."})) {
    if (fs::is_directory(next / name) && (os::mode_of(next / name) & 0055U) != 0055U)
      fs::permissions(next / name, fs::perms{0055}, fs::perm_options::add);
  }
  os::sync_tree(next);
  fs::rename(next, folder_of(store, release.name));
}

void adopt(const store::Store& store, const Release& release) {
  const os::FileLock alone = lock(store);
  if (has_the_same(store, release)) return;
  Manifests manifests;
  std::vector<store::Build> builds;
  Strings superseded;
  for (const Member& member : release.members) {
    const auto manifest = store.find(member.directory);
    if (!manifest) throw Error::failure("the release {} came without {}", release.name, member.directory);
    manifests[member.directory] = *manifest;
    builds.insert(builds.begin(), {member.directory, member.version, store::Standing::kVariation, member.presets});
    // With these, the specs plan the same hashes here as where it was made.
    for (const HashInput& input : manifest->inputs) {
      if (input.label == kSucceeds) superseded.push_back(replace_all(member.directory, manifest->hash, input.value));
    }
  }
  store::supersede(store, superseded);
  store::record_builds(store, builds);
  freeze(store, release, manifests);
}

size_t install(const store::Store& store, const store::BundleIndex& index, const store::GetArchive& get,
               const fs::path& launcher) {
  const Release release = parse(index.release, kRecordFile);
  if (!has_the_same(store, release)) require_new(store, release.name);
  const store::Delivery delivery(store, index.entries, get, launcher);
  adopt(store, release);
  return delivery.added;
}

void use(const store::Store& store, const std::string& name) {
  require_known(store, name);
  const os::FileLock alone = lock(store);
  for (const Member& member : read(store, name).members) {
    if (!fs::exists(store.root() / member.directory))
      throw Error::failure("the release {} has lost {}", name, member.directory)
          .hint("use another, or install it again");
  }
  const fs::path next = fresh_place(store);
  fs::create_directory_symlink(name, next);
  fs::rename(next, folder_of(store, store::kCurrentRelease));
}

void remove(const store::Store& store, const std::string& name) {
  require_known(store, name);
  const os::FileLock alone = lock(store);
  if (current_name(store) == name)
    throw Error::failure("the release {} is in use", name).hint("first switch to another, with 'bld release use'");
  const fs::path gone = fresh_place(store);
  fs::rename(folder_of(store, name), gone);
  os::remove_tree(gone);
}

}  // namespace bld::release
