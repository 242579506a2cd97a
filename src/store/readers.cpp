#include "store/readers.hpp"

#include <sys/stat.h>

namespace bld::store {
namespace {

using os::status_of;

constexpr unsigned kForOthers = S_IRWXO;

fs::path readers_file(const Store& store, const std::string& package) {
  return store.own_folder() / "readers" / package;
}

// Its readers may not write to it, even in a shared root.
void close_to(const fs::path& folder, unsigned group, unsigned mode = 0750) {
  if (status_of(folder).st_gid == group && (status_of(folder).st_mode & 0777U) == mode) return;
  if (::chown(folder.c_str(), static_cast<uid_t>(-1), group) != 0 || ::chmod(folder.c_str(), mode) != 0)
    throw Error::system("cannot close " + folder.string()).hint("build as its owner, and as a member of the group");
}

}  // namespace

void set_readers(const Store& store, const std::string& package, std::optional<unsigned> group) {
  const fs::path file = readers_file(store, package);
  if (group) store.create();
  if (!store.is_writable() || (!group && !os::is_present(file))) return;
  // Its files pass through these, which only those who build here need.
  for (const auto& name : group ? words("work jobs incoming") : Strings()) {
    os::make_folders(store.own_folder() / name);
    ::chmod((store.own_folder() / name).c_str(), os::is_shared(store.own_folder()) ? 02770 : 0700);
  }
  std::vector<fs::path> folders{store.log_folder(package)};
  if (group) os::make_folders(folders[0]);
  for (const fs::path& directory : store.directories(package)) folders.push_back(store.root() / directory);
  for (const fs::path& folder : folders) {
    if (!os::is_real_folder(folder)) continue;
    group ? close_to(folder, *group) : fs::permissions(folder, fs::perms{0755});
  }
  group ? os::write_file(file, std::to_string(*group)) : static_cast<void>(fs::remove(file));
}

void close_if_asked(const Store& store, const fs::path& staged, const fs::path& directory) {
  if (const auto group = os::read_if_exists(readers_file(store, package_of(directory))))
    return close_to(staged, static_cast<unsigned>(std::stoul(*group)));
  // A new build follows the others, if all of those are closed.
  std::vector<fs::path> models{store.root() / directory};
  if (!os::is_present(models[0])) models = entries_of(models[0].parent_path());
  const auto is_open = [](const fs::path& prefix) { return (status_of(prefix).st_mode & kForOthers) != 0; };
  std::erase_if(models, [](const fs::path& prefix) { return !os::is_present(prefix / kManifestFile); });
  if (!models.empty() && std::ranges::none_of(models, is_open))
    close_to(staged, status_of(models[0]).st_gid, status_of(models[0]).st_mode & 0777U);
}

bool has_readers(const Store& store, const std::string& package) {
  return os::is_present(readers_file(store, package)) ||
         std::ranges::any_of(store.upstreams(), [&](const Store& upstream) { return has_readers(upstream, package); });
}

}  // namespace bld::store
