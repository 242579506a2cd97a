#include "store/upkeep.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "store/current.hpp"
#include "store/earlier_names.hpp"
#include "store/frozen.hpp"
#include "store/verify.hpp"

namespace bld::store {
namespace {

// Files that share their content by hard link count once.
std::uint64_t bytes_below(const fs::path& path) {
  std::error_code unreadable;
  const auto status = fs::symlink_status(path, unreadable);
  if (fs::is_regular_file(status)) return fs::file_size(path) / std::max<std::uintmax_t>(1, fs::hard_link_count(path));
  std::uint64_t total = 0;
  if (!fs::is_directory(status)) return total;
  for (const auto& entry : entries_of(path)) total += bytes_below(entry);
  return total;
}

}  // namespace

Upkeep::Upkeep(const Store& store) : store_(store) {
  if (!os::is_present(store.own_folder())) return;
  if (!store.is_writable()) throw Error::failure("you cannot write to the root {}", store.root().string());
  store.release_reserve();
  alone_.emplace(store.lock_file(kUpkeepLock), say_waiting("removing packages"));
  recover_all(store, leases_.emplace(store));
  // A release that is being made has a lease, until it is on this list.
  frozen_ = frozen_prefixes(store);
  for (const Build& build : recorded_builds(store)) {
    if (::access((store.root() / build.directory).c_str(), X_OK) != 0 && errno == EACCES)
      throw Error::failure("cannot tell what {} needs: it is closed to you", build.directory)
          .hint("ask one of its readers");
  }
  for (const auto& directory : store.directories()) {
    try {
      if (auto manifest = store.find(directory)) installed_.emplace(directory, std::move(*manifest));
    } catch (const Error& error) {
      damaged_.emplace(directory, error.what());
    }
  }
}

Upkeep::~Upkeep() {
  if (alone_) store_.keep_reserve();
}

void Upkeep::require_readable(const Directories& leaving) const {
  for (const auto& [directory, reason] : damaged_) {
    if (leaving.contains(directory)) continue;
    throw Error::failure("cannot tell what {} needs: {}", directory.string(), reason)
        .hint(fmt::format("remove it first, with 'bld remove --all {}'", package_of(directory)));
  }
}

Upkeep::Directories Upkeep::needs_of(const fs::path& directory, bool build_dependencies) const {
  const Manifest& manifest = installed_.at(directory);
  const Strings linked = concat(manifest.dependency_directories(), manifest.kept());
  Directories needs(linked.begin(), linked.end());
  for (const HashInput& input : manifest.inputs) {
    if (!build_dependencies || !input.label.starts_with("build dependency ")) continue;
    for (const auto& [place, other] : installed_) {
      if (other.hash == input.value) needs.insert(place);
    }
  }
  return needs;
}

std::vector<Litter> Upkeep::as_litter(const Directories& leaving) const {
  std::vector<Litter> litter;
  for (const auto& directory : leaving) {
    const fs::path prefix = store_.root() / directory;
    litter.push_back(
        {fs::is_symlink(prefix) ? "link" : "package", package_of(directory), directory, bytes_below(prefix)});
  }
  // A manifest lists the whole closure, so a package has more dependencies than any that it needs.
  const auto depth = [&](const Litter& item) {
    return installed_.contains(item.path) ? installed_.at(item.path).dependencies.size() : SIZE_MAX;
  };
  std::ranges::stable_sort(litter, std::greater<>(), depth);
  return litter;
}

std::vector<Litter> Upkeep::choose(const std::vector<fs::path>& directories, bool dependents) const {
  const Directories named(directories.begin(), directories.end());
  if (!leases_) throw Error::failure("{} is not a root: it lacks .bld", store_.root().string());
  require_readable(named);
  Directories leaving = named;
  Strings needs;
  for (size_t before = 0; std::exchange(before, leaving.size()) < leaving.size();) {
    for (const auto& [directory, manifest] : installed_) {
      for (const fs::path& need : leaving.contains(directory) ? Directories() : needs_of(directory, false)) {
        if (!leaving.contains(need) || (leaving.contains(directory) && !named.contains(need))) continue;
        leaving.insert(directory);
        needs.push_back(fmt::format("{}/{} needs {}", manifest.name, manifest.hash.substr(0, 8), package_of(need)));
      }
    }
  }
  for (const auto& directory : leaving) {
    if (!frozen_.contains(directory)) continue;
    throw Error::failure("the release {} needs {}, so nothing is removed", some_of(frozen_.at(directory)),
                         directory.string())
        .hint("remove the release first, with 'bld release remove'");
  }
  if (!needs.empty() && !dependents) {
    Error error = Error::failure("other packages would break, so nothing is removed");
    for (const auto& need : needs) error = error.note(need);
    throw error.hint("pass --dependents to remove those too");
  }
  for (const auto& directory : leaving) {
    const std::string holder = leases_->holder(directory);
    if (holder.empty()) continue;
    throw Error::failure("{} is in use by a build, {}", package_of(directory), holder)
        .hint("try again when that has ended");
  }
  return as_litter(leaving);
}

// For each package and architecture. The build that users get by default counts as the latest.
Upkeep::Directories Upkeep::latest_builds(size_t count) const {
  std::map<fs::path, std::pair<int, size_t>> ranks;
  for (size_t age = 0; const Build& build : recorded_builds(store_))
    ranks[build.directory] = {static_cast<int>(build.standing), --age};
  std::map<fs::path, std::vector<fs::path>> builds;
  for (const auto& [directory, manifest] : installed_) builds[directory.parent_path()].push_back(directory);
  Directories latest;
  for (auto& [package, own] : builds) {
    std::ranges::sort(own, std::greater<>(), [&](const fs::path& directory) { return ranks[directory].second; });
    const auto usual = std::ranges::max_element(own, {}, [&](const fs::path& directory) { return ranks[directory]; });
    std::rotate(own.begin(), usual, usual + 1);
    own.resize(std::min(count, own.size()));
    latest.insert(own.begin(), own.end());
  }
  return latest;
}

std::vector<Litter> Upkeep::garbage(bool keep_build_dependencies, size_t keep) const {
  if (!leases_) return {};
  require_readable({});
  Directories leaving;
  std::vector<fs::path> open;
  const Directories latest = latest_builds(keep);
  const Strings unfinished = store_.kept_for_targets();
  for (const auto& [directory, manifest] : installed_) {
    leaving.insert(directory);
    const bool is_wanted =
        (store_.is_requested(manifest) || contains(unfinished, directory.string())) && latest.contains(directory);
    if (is_wanted || frozen_.contains(directory) || !leases_->holder(directory).empty()) open.push_back(directory);
  }
  std::set<fs::path> kept_logs;
  while (!open.empty()) {
    const fs::path directory = std::move(open.back());
    open.pop_back();
    if (leaving.erase(directory) == 0) continue;
    for (const auto& companion : store_.companions(installed_.at(directory))) open.emplace_back(companion);
    kept_logs.insert(store_.log_folder(package_of(directory)) / installed_.at(directory).hash);
    for (const auto& need : needs_of(directory, keep_build_dependencies)) open.push_back(need);
  }

  std::vector<Litter> litter = as_litter(leaving);
  const auto add = [&](const char* kind, const std::string& name, const fs::path& path) {
    if (!leases_->covers_name(name))
      litter.push_back({kind, name, path.lexically_relative(store_.root()), bytes_below(path)});
  };
  for (const auto& folder : {store_.work_folder(""), store_.job_folder("")}) {
    for (const auto& work : entries_of(folder)) {
      // Only its owner can delete what a build has made.
      struct stat status {};
      const bool is_others = ::lstat(work.c_str(), &status) == 0 && status.st_uid != ::geteuid() && ::geteuid() != 0;
      if (!is_others) add("work", work.filename(), work);
    }
  }
  for (const auto& image : entries_of(store_.image_folder())) {
    if (leases_->empty()) add("work", "image", image);
  }
  for (const auto& package : entries_of(store_.log_folder(""))) {
    for (const auto& logs : entries_of(package)) {
      if (!kept_logs.contains(logs)) add("logs", package.filename(), logs);
    }
  }
  return litter;
}

// Those of the packages that stay, as far as the successor stays too.
EarlierNames Upkeep::wanted_names(const std::vector<Litter>& litter) const {
  Directories staying;
  for (const auto& entry : installed_) staying.insert(entry.first);
  for (const Litter& item : litter) staying.erase(item.path);
  EarlierNames wanted;
  for (const fs::path& directory : staying) {
    for (const auto& [name, successor] : installed_.at(directory).earlier_names()) {
      // A package has the first claim to its own earlier names.
      if (successor == directory || (staying.contains(successor) && !wanted.contains(name))) wanted[name] = successor;
    }
  }
  return wanted;
}

// Before any prefix goes, so that no link ever leads nowhere.
void Upkeep::mend_links(const EarlierNames& wanted) const {
  for (const fs::path& package : store_.package_folders()) {
    for (const fs::path& place : entries_of(package)) {
      if (!is_earlier_name(place)) continue;
      const fs::path name = place.lexically_relative(store_.root());
      if (frozen_.contains(name)) continue;
      const auto successor = wanted.find(name);
      if (successor == wanted.end()) {
        if (leases_->holder(name).empty()) fs::remove(place);
      } else if (fs::read_symlink(place) != fs::path(successor->second).filename()) {
        link_earlier_name(store_, name, successor->second, os::TempDir(store_.own_folder() / "trash") / "link");
      }
    }
  }
}

void Upkeep::remove(const std::vector<Litter>& litter, const std::function<void(const fs::path&)>& discard_work,
                    const Warn& warn) {
  if (!leases_) return;
  const fs::path trash = store_.own_folder() / "trash";
  const EarlierNames wanted = wanted_names(litter);
  // A root of release 0.1.0 gets its record while all its packages are there.
  if (os::is_present(store_.own_folder() / "current")) record_builds(store_, {});
  mend_links(wanted);
  for (size_t number = 0; const Litter& item : litter) {
    fs::path place;
    do {
      place = trash / item.kind / std::to_string(++number);
    } while (os::is_present(place));
    os::make_folders(place.parent_path());
    if (item.kind == "package") rescue_foreign_files(store_, item.path, warn);
    // A rename moves a link, and not what it leads to.
    wanted.contains(item.path) ? link_earlier_name(store_, item.path, wanted.at(item.path), place)
                               : fs::rename(store_.root() / item.path, place);
    if (item.kind == "work" || item.kind == "logs") continue;
    store_.forget_request(item.path);
    if (!leases_->covers_name(item.name)) ::rmdir((store_.root() / item.path).parent_path().c_str());
    const auto gone = installed_.extract(item.path);
    if (!gone || gone.mapped().variants.front().root_files.empty()) continue;
    const os::FileLock lock(store_.lock_file(kRootFilesLock));
    withdraw_root_files(store_, gone.mapped(), place);
  }
  // Deleting takes long, and builds need not wait for it. This also ends the work of a run that was killed here.
  leases_.reset();
  for (const auto& work : entries_of(trash / "work")) discard_work(work);
  os::remove_tree(trash);
  record_builds(store_, {});
  clear_replaced(store_);
  clear_incoming(store_);
}

}  // namespace bld::store
