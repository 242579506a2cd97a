#include "store/frozen.hpp"

#include "base/stamps.hpp"

namespace bld::store {

constexpr const char* kSupersededList = "superseded";

Strings release_names(const Store& store) {
  Strings names;
  for (const fs::path& folder : entries_of(store.root() / kReleaseFolder)) {
    const std::string name = folder.filename();
    if (!name.starts_with('.') && !fs::is_symlink(folder) && os::is_present(folder / kFrozenList))
      names.push_back(name);
  }
  return names;
}

std::map<fs::path, Strings> frozen_prefixes(const Store& store) {
  std::map<fs::path, Strings> frozen;
  for (const auto& name : release_names(store)) {
    for (const auto& line : lines(os::read_or_empty(store.root() / kReleaseFolder / name / kFrozenList)))
      frozen[line].push_back(name);
  }
  return frozen;
}

void require_unfrozen(const Store& store, const Strings& directories) {
  // A prefix that was deleted by hand may be put back.
  Strings taken =
      without(directories, [&](const auto& directory) { return !os::is_present(store.root() / directory); });
  if (taken.empty()) return;
  const std::map<fs::path, Strings> frozen = frozen_prefixes(store);
  std::erase_if(taken, [&](const std::string& directory) { return !frozen.contains(directory); });
  if (taken.empty()) return;
  const auto refusal = [&](const std::string& directory) {
    return Error::failure("{} would be replaced, and belongs to the release {}", (store.root() / directory).string(),
                          some_of(frozen.at(directory)));
  };
  for (const auto& directory : taken) {
    if (hash_in(directory).size() == kHashLength && is_hex(hash_in(directory))) continue;
    throw refusal(directory).hint(
        "its name has no hash, so give it another version or '## REVISION', or remove the release");
  }
  supersede(store, taken);
  throw refusal(taken[0]).hint("the next 'bld build' gives the package another prefix");
}

os::FileLock lock_unfrozen(const Store& store, const fs::path& directory) {
  os::FileLock lock(store.lock_file(kReleaseLock), {}, os::FileLock::Mode::kShared);
  require_unfrozen(store, {directory});
  return lock;
}

std::set<std::string> superseded_prefixes(const Store& store) {
  const Strings own = lines(os::read_or_empty(store.own_folder() / kSupersededList));
  std::set<std::string> all(own.begin(), own.end());
  for (const Store& upstream : store.upstreams()) all.merge(superseded_prefixes(upstream));
  return all;
}

void supersede(const Store& store, const Strings& directories) {
  if (directories.empty()) return;
  const os::FileLock lock(store.lock_file(".superseded"));
  std::set<std::string> all = superseded_prefixes(store);
  all.insert(directories.begin(), directories.end());
  os::write_file(store.own_folder() / kSupersededList, join({all.begin(), all.end()}, "\n") + "\n");
}

}  // namespace bld::store
