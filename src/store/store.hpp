#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"

namespace bld::store {

// A root: the installed packages, and bld's own folder `.bld` beside them.
class Store {
 public:
  // Writes nothing. Refuses a root of a newer format.
  explicit Store(fs::path root, const std::vector<fs::path>& upstreams = {});

  // One that is filled here, and will lie at `final_root`.
  static Store for_elsewhere(fs::path root, fs::path final_root);
  const fs::path& root() const { return root_; }
  const fs::path& final_root() const { return final_root_.empty() ? root_ : final_root_; }
  const std::vector<Store>& upstreams() const { return upstreams_; }
  fs::path prefix(const Manifest& manifest) const { return root_ / manifest.directory(); }

  // `directory` is a prefix, relative to the root. A prefix appears whole or not at all.
  std::optional<Manifest> find(const fs::path& directory) const;
  // Every installed package, or those of one name, sorted by directory.
  std::vector<Manifest> list(const std::string& name = {}) const;
  // The same as prefixes relative to the root, with no manifest read.
  std::vector<fs::path> directories(const std::string& name = {}) const;
  // Every <arch>/<group>/<name>, as absolute paths.
  std::vector<fs::path> package_folders() const;

  // Call before the first write.
  void create() const;
  // A small file that `gc` and `remove` give up, since even they need room for their locks. It is made if it fits.
  void keep_reserve() const;
  void release_reserve() const;
  bool is_writable() const { return ::access(own_.c_str(), W_OK) == 0; }
  // Records that a user asked for this package by name, and not just for something that needs it.
  // `companions` are further directories that must stay as long as it does.
  void mark_requested(const Manifest& manifest, const Strings& companions = {}) const;
  // Keeps from `gc` what a failed run has installed for that target. An empty list ends that.
  void keep_for(const std::string& arch, const std::string& target, const Strings& directories) const;
  Strings kept_for_targets() const;
  bool is_requested(const Manifest& manifest) const { return os::is_present(request_file(manifest)); }
  Strings companions(const Manifest& manifest) const { return lines(os::read_or_empty(request_file(manifest))); }
  void forget_request(const fs::path& directory) const { fs::remove(own_ / "requested" / directory); }

  const fs::path& own_folder() const { return own_; }
  // Held while a package of that name is built or installed. It guards the work folder.
  fs::path lock_file(const std::string& name) const { return own_ / "locks" / name; }
  fs::path work_folder(const std::string& name) const { return own_ / "work" / name; }
  // Holds what batch jobs have built and not yet installed.
  fs::path job_folder(const std::string& name) const { return own_ / "jobs" / name; }
  // Holds copies of images, for the nodes of a cluster.
  fs::path image_folder() const { return own_ / "images"; }
  // Holds <hash>/<level>.log.
  fs::path log_folder(const std::string& name) const { return own_ / "logs" / name; }
  // Holds the events of each run that built something.
  fs::path run_folder() const { return own_ / "runs"; }

 private:
  fs::path request_file(const Manifest& manifest) const { return own_ / "requested" / manifest.directory(); }

  fs::path root_;
  fs::path final_root_;
  fs::path own_;
  std::vector<Store> upstreams_;
};

constexpr std::string_view kManifestFile = ".bld/manifest.json";

// The name of the package whose prefix that is.
inline std::string package_of(const fs::path& directory) { return directory.parent_path().filename(); }
// Whether the paths in the package's files lead to `root`, by that name or another.
bool is_installed_for(const Manifest& manifest, const fs::path& root);
// When that prefix was installed, in seconds since 1970.
inline std::int64_t installed_at(const fs::path& prefix) { return os::status_of(prefix / kManifestFile).st_mtime; }
using os::entries_of;

// An upstream root is a central installation that is only read. Its packages are links in the local root.

// The root that really holds a prefix: the local one, or the one that its link leads into.
fs::path home_root(const Store& store, const fs::path& directory);
inline bool is_from_upstream(const Store& store, const Manifest& of) { return !is_installed_for(of, store.root()); }
// The roots that these packages come from, the local one aside.
std::vector<fs::path> upstream_roots(const Store& store, const std::vector<const Manifest*>& packages);

// The same package in that root, if it has all these levels with the same files.
std::optional<Manifest> find_deployed(const fs::path& root, const fs::path& directory, const Macros& files_states);

// Does nothing if the link is there, or if a local build has taken its place.
void link_upstream(const Store& store, const Manifest& manifest);

}  // namespace bld::store
