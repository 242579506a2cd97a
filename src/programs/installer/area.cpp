#include "programs/installer/area.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include "env/script.hpp"
#include "os/interrupt.hpp"
#include "relocate/relocate.hpp"
#include "sched/graph.hpp"
#include "store/artifact_archive.hpp"
#include "store/current.hpp"
#include "store/earlier_names.hpp"
#include "store/host_needs.hpp"
#include "store/incoming.hpp"
#include "store/lease.hpp"
#include "store/rescue.hpp"

namespace bld::installer {
namespace {

constexpr int kParallelArchives = 8;
constexpr std::string_view kWrittenBy = "# Written by install.sh. Source it";

void print_warning(const std::string& text) { fmt::print(stderr, "warning: {}\n", text); }

void check_target(const fs::path& target) {
  const bool usable =
      !os::is_present(target) || (fs::is_directory(target) && (fs::is_empty(target) || fs::exists(target / ".bld")));
  if (!usable) {
    throw Error::usage(fmt::format("{} exists, and is neither an empty folder nor a dev area", target.string()))
        .hint("choose another TARGET");
  }
  for (const char* name : {"env.sh", "env.csh"}) {
    if (const auto text = os::read_if_exists(target / name); text && !text->starts_with(kWrittenBy)) {
      throw Error::usage(fmt::format("install.sh did not write {}", (target / name).string())).hint("move it away");
    }
  }
}

void check_entry(const store::Entry& entry, const AreaRequest& request) {
  try {
    relocate::check_move(entry.manifest, entry.artifact(), request.target, request.force_relocation);
  } catch (const Error& error) {
    throw error.kind() == Error::Kind::kUsage ? error.hint("choose another TARGET") : error;
  }
  try {
    if (request.check_host) store::check_host(entry);
  } catch (const Error& error) {
    throw error.note("it was built for " + entry.manifest.arch).hint("--skip-host-check installs it all the same");
  }
}

std::optional<Manifest> find_installed(const store::Store& store, const Manifest& wanted) {
  auto installed = store.find(wanted.directory());
  if (installed && installed->hash == wanted.hash && store::is_installed_for(*installed, store.root()))
    return installed;
  return std::nullopt;
}

// A package of the bundle, and what the area lacks of it.
struct Part {
  const Manifest* described;
  std::optional<Manifest> installed;
  std::vector<const store::Entry*> missing;
  std::vector<store::StagedArtifact> artifacts;  // as `missing`
};

std::vector<Part> parts_of(const store::BundleIndex& index, const store::Store& store) {
  std::vector<Part> parts;
  for (const store::Entry& entry : index.entries) {
    if (parts.empty() || parts.back().described->name != entry.manifest.name) {
      parts.push_back({&entry.manifest, find_installed(store, entry.manifest)});
    }
    Part& part = parts.back();
    const Artifact* there = part.installed ? part.installed->find(entry.artifact().level) : nullptr;
    if (there == nullptr || there->key != entry.artifact().key || !is_from_same_inputs(*there, entry.artifact()))
      part.missing.push_back(&entry);
  }
  return parts;
}

// A restamped package goes on using an earlier prefix that the area has, so that must hold the same files.
void check_earlier_names(const store::BundleIndex& index, const store::Store& store) {
  std::map<std::string, Macros> states;
  EarlierNames names;
  for (const store::Entry& entry : index.entries) {
    states[entry.manifest.directory()].merge(entry.manifest.files_states());
    names.merge(store::needed_names(entry.manifest));
  }
  for (const auto& [name, successor] : names) {
    if (std::ranges::includes(states[successor], store::files_behind(store, name))) continue;
    throw Error::failure(
        fmt::format("the bundle's files name {}, where the area has another build", (store.root() / name).string()))
        .hint("choose another TARGET");
  }
}

size_t unpack_missing(std::vector<Part>& parts, const AreaRequest& request, const store::Incoming& incoming) {
  std::vector<sched::Task> tasks;
  for (Part& part : parts) {
    part.artifacts.resize(part.missing.size());
    for (size_t i = 0; i < part.missing.size(); ++i) {
      tasks.push_back({[&request, &incoming, &entry = *part.missing[i], &artifact = part.artifacts[i]] {
        const std::string name = entry.archive_name();
        const fs::path archive = request.source.get(name, incoming / name);
        try {
          artifact = store::unpack_artifact(entry, archive, incoming / entry.artifact().key, request.target);
        } catch (const Error& error) {
          throw error.note("while unpacking bundle/" + name);
        }
        fs::remove(incoming / name);
        return true;
      }});
    }
  }
  sched::run_tasks(tasks, {kParallelArchives}, false);
  return tasks.size();
}

void install_part(Part& part, const store::Store& store, const fs::path& launcher) {
  if (part.missing.empty() && part.installed->toolfiles == part.described->toolfiles) return;
  os::throw_if_interrupted();
  const os::FileLock lock(store.lock_file(part.described->name),
                          store::say_waiting("building " + part.described->name));
  store::recover(store, part.described->directory());
  // A bld may have added a level meanwhile.
  const std::optional<Manifest> installed = find_installed(store, *part.described);
  const store::Incoming kept(store);
  for (const Artifact& artifact : installed ? installed->variants : std::vector<Artifact>()) {
    const auto replaces = [&](const store::StagedArtifact& staged) { return staged.artifact.level == artifact.level; };
    if (std::ranges::any_of(part.artifacts, replaces)) continue;
    part.artifacts.push_back(store::extract_artifact(store, *installed, artifact, kept / artifact.level));
  }
  part.installed = store::install(store, *part.described, std::move(part.artifacts), launcher, print_warning);
  ::rmdir(store.work_folder(part.described->name).c_str());
}

// A copy of what was written tells the next install whether the user has edited the file.
void write_area_file(const store::Store& store, const fs::path& name, const std::string& text) {
  const fs::path copy = store.own_folder() / "area" / name;
  const auto there = os::read_if_exists(store.root() / name);
  const auto written = os::read_if_exists(copy);
  if (there && there != text && there != written) {
    const fs::path place = store::new_rescue_place(store, name.filename());
    os::write_file(place, *there);
    print_warning(
        fmt::format("{} was not as install.sh wrote it; it is now {}", (store.root() / name).string(), place.string()));
  }
  if (there != text) os::write_file(store.root() / name, text);
  if (written != text) os::write_file(copy, text);
}

void write_area_files(const std::vector<Part>& parts, const store::Store& store) {
  std::vector<Manifest> manifests;
  for (const Part& part : parts) {
    const Manifest& manifest = manifests.emplace_back(part.installed.value());
    for (const fs::path& file : store::entries_of(store.prefix(manifest) / kToolfileFolder)) {
      if (fs::is_regular_file(file)) write_area_file(store, kToolfileFolder / file.filename(), os::read_file(file));
    }
    store::make_current(store, manifest);
  }
  const env::Selection selection = env::Selection::of(manifests, store.root());
  const std::string head = std::string(kWrittenBy) + ".\n";
  // env.sh comes last: an area that has it is whole.
  write_area_file(store, "env.csh", head + env::script(env::Shell::kCsh, selection));
  write_area_file(store, "env.sh", head + env::script(env::Shell::kSh, selection));
}

size_t fill_area(const store::BundleIndex& index, const AreaRequest& request, const store::Store& store) {
  Strings directories;
  for (const store::Entry& entry : index.entries) add_unique(directories, entry.manifest.directory().string());
  const store::Lease lease(store, directories);
  check_earlier_names(index, store);
  std::vector<Part> parts = parts_of(index, store);
  const store::Incoming incoming(store);
  os::write_file(incoming / "launcher", request.source.read(store::kBundleLauncher, index.launcher_sha256));
  const size_t count = unpack_missing(parts, request, incoming);
  for (Part& part : parts) {
    install_part(part, store, incoming / "launcher");
    if (contains(index.targets, part.described->name)) store.mark_requested(*part.installed);
  }
  write_area_files(parts, store);
  return count;
}

// Leaves the target as it was found: empty, or absent with the folders above it that were made for it.
void undo_area(const fs::path& target, const fs::path& first_existing) {
  for (const auto& entry : fs::directory_iterator(target)) os::remove_tree(entry.path());
  std::error_code in_use;
  for (fs::path folder = target; folder != first_existing; folder = folder.parent_path()) fs::remove(folder, in_use);
}

}  // namespace

size_t make_area(const store::BundleIndex& index, const AreaRequest& request) {
  const fs::path& target = request.target;
  for (const store::Entry& entry : index.entries) check_entry(entry, request);
  check_target(target);
  const store::Store store(target);
  fs::path first_existing = target;
  while (!os::is_present(first_existing)) first_existing = first_existing.parent_path();
  const bool was_root = os::is_present(target / ".bld");
  try {
    store.create();
  } catch (const Error& error) {
    throw error.hint("choose a TARGET that you can write to");
  }

  const os::FileLock lock(store.lock_file(".installer"), store::say_waiting("installing there"));
  const bool fresh = !was_root && store.list().empty();
  try {
    return fill_area(index, request, store);
  } catch (...) {
    if (fresh) undo_area(target, first_existing);
    throw;
  }
}

}  // namespace bld::installer
