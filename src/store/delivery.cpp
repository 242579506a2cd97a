#include "store/delivery.hpp"

#include <fmt/format.h>

#include <utility>

#include "os/interrupt.hpp"
#include "sched/graph.hpp"
#include "store/earlier_names.hpp"

namespace bld::store {
namespace {

constexpr int kParallelArchives = 8;

std::optional<Manifest> find_installed(const Store& store, const Manifest& wanted) {
  auto installed = store.find(wanted.directory());
  if (installed && installed->hash == wanted.hash && is_installed_for(*installed, store.root())) return installed;
  return std::nullopt;
}

// A package, and what the root lacks of it.
struct Part {
  const Manifest* described;
  std::optional<Manifest> installed;
  std::vector<const Entry*> missing;
  std::vector<StagedArtifact> artifacts;  // as `missing`
};

std::vector<Part> parts_of(const std::vector<Entry>& entries, const Store& store) {
  std::vector<Part> parts;
  for (const Entry& entry : entries) {
    if (parts.empty() || parts.back().described->directory() != entry.manifest.directory()) {
      parts.push_back({&entry.manifest, find_installed(store, entry.manifest)});
    }
    Part& part = parts.back();
    const Artifact* there = part.installed ? part.installed->find(entry.artifact().level) : nullptr;
    if (there != nullptr && entry.artifact().mixing.needs_machine) continue;
    if (there == nullptr || there->key != entry.artifact().key || !is_from_same_inputs(*there, entry.artifact()))
      part.missing.push_back(&entry);
  }
  return parts;
}

// A restamped package goes on using an earlier prefix that the root has, so that must hold the same files.
void check_earlier_names(const std::vector<Entry>& entries, const Store& store) {
  std::map<std::string, Macros> states;
  EarlierNames names;
  for (const Entry& entry : entries) {
    states[entry.manifest.directory()].merge(entry.manifest.files_states());
    names.merge(needed_names(entry.manifest));
  }
  for (const auto& [name, successor] : names) {
    if (!states.contains(successor)) states[successor] = files_behind(store, successor);
    if (std::ranges::includes(states[successor], files_behind(store, name))) continue;
    throw Error::failure("the packages' files name {}, where this root has another build",
                         (store.root() / name).string())
        .hint("choose another root or TARGET");
  }
}

size_t unpack_missing(std::vector<Part>& parts, const GetArchive& get, const Store& store, const Incoming& incoming) {
  std::vector<sched::Task> tasks;
  for (Part& part : parts) {
    part.artifacts.resize(part.missing.size());
    for (size_t i = 0; i < part.missing.size(); ++i) {
      tasks.push_back({[&get, &store, &incoming, &entry = *part.missing[i], &artifact = part.artifacts[i]] {
        const fs::path scratch = incoming / (entry.artifact().key + ".archive");
        const fs::path archive = get(entry, scratch);
        try {
          artifact = unpack_artifact(entry, archive, incoming / entry.artifact().key, store.root());
        } catch (const Error& error) {
          throw error.note("while unpacking " + entry.archive_name());
        }
        fs::remove(scratch);
        return true;
      }});
    }
  }
  sched::run_tasks(tasks, {kParallelArchives}, false);
  return tasks.size();
}

void install_part(Part& part, const Store& store, const fs::path& launcher) {
  if (part.missing.empty() && part.installed->toolfiles == part.described->toolfiles) return;
  os::throw_if_interrupted();
  const os::FileLock lock(store.lock_file(part.described->name), say_waiting("building " + part.described->name));
  recover(store, part.described->directory());
  // A bld may have added a level meanwhile.
  const std::optional<Manifest> installed = find_installed(store, *part.described);
  const Incoming kept(store);
  for (const Artifact& artifact : installed ? installed->variants : std::vector<Artifact>()) {
    if (find_by(part.artifacts, artifact.level, [](const auto& staged) { return staged.artifact.level; })) continue;
    part.artifacts.push_back(extract_artifact(store, *installed, artifact, kept / artifact.level));
  }
  part.installed = install(store, *part.described, std::move(part.artifacts), launcher,
                           [](const std::string& text) { fmt::print(stderr, "warning: {}\n", text); });
  ::rmdir(store.work_folder(part.described->name).c_str());
}

// Several at a time, since most of an install is spent waiting for the disk.
void install_parts(std::vector<Part>& parts, const Store& store, const fs::path& launcher) {
  std::vector<sched::Task> tasks;
  std::map<std::string, size_t> earlier;  // by directory
  std::optional<size_t> last_writer;
  for (Part& part : parts) {
    std::vector<size_t> after;
    for (const Dependency& dependency : part.described->dependencies) {
      if (earlier.contains(dependency.directory)) after.push_back(earlier[dependency.directory]);
    }
    // The root's shared files depend on the order of their writers.
    if (!part.described->variants.front().root_files.empty()) {
      if (const auto before = std::exchange(last_writer, tasks.size())) add_unique(after, *before);
    }
    earlier[part.described->directory()] = tasks.size();
    tasks.push_back({[&] { return install_part(part, store, launcher), true; }, std::move(after)});
  }
  sched::run_tasks(tasks, {kParallelArchives}, false);
}

Strings directories_of(const std::vector<Entry>& entries) {
  std::set<std::string> directories;
  for (const Entry& entry : entries) directories.insert(entry.manifest.directory());
  return {directories.begin(), directories.end()};
}

}  // namespace

Delivery::Delivery(const Store& store, const std::vector<Entry>& entries, const GetArchive& get,
                   const fs::path& launcher)
    : lease(store, directories_of(entries)) {
  check_earlier_names(entries, store);
  std::vector<Part> parts = parts_of(entries, store);
  const Incoming incoming(store);
  added = unpack_missing(parts, get, store, incoming);
  install_parts(parts, store, launcher);
  for (Part& part : parts) packages.push_back(std::move(part.installed.value()));
}

}  // namespace bld::store
