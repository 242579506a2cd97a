#include "finish/restamp.hpp"

#include <fcntl.h>

namespace bld::finish {

bool restamp_file(const fs::path& file, const Stamps& successors) {
  const auto time = fs::last_write_time(file);
  os::Fd out;
  visit_stamps(os::MappedFile(file).bytes(), successors, [&](size_t at, const auto& stamp) {
    if (!out) {
      const fs::perms mode = fs::status(file).permissions();
      fs::permissions(file, mode | fs::perms::owner_write);
      out = os::open_file(file, O_WRONLY);
      fs::permissions(file, mode);
    }
    ::lseek(out.get(), static_cast<off_t>(at), SEEK_SET);
    os::write_all(out.get(), stamp.second, file);
  });
  if (out) fs::last_write_time(file, time);
  return static_cast<bool>(out);
}

void restamp(const fs::path& folder, const Stamps& successors) {
  const Strings names = os::list_tree(folder);
  // A folder is renamed after all that is in it.
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const fs::path path = folder / *name;
    const auto status = fs::symlink_status(path);
    if (fs::is_regular_file(status)) restamp_file(path, successors);
    const std::string target = fs::is_symlink(status) ? fs::read_symlink(path) : "";
    if (restamped(target, successors) != target) {
      fs::remove(path);
      fs::create_symlink(restamped(target, successors), path);
    }
    const fs::path renamed = path.parent_path() / restamped(path.filename().native(), successors);
    if (renamed != path) fs::rename(path, renamed);
  }
}

}  // namespace bld::finish
