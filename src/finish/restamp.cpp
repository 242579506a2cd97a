#include "finish/restamp.hpp"

#include "base/path_forms.hpp"
#include "os/replace.hpp"

namespace bld::finish {

void restamp(const fs::path& folder, const std::string& old_hash, const std::string& new_hash) {
  const os::Replacements hashes = os::paired(binary_forms(old_hash), binary_forms(new_hash));
  const Strings names = os::list_tree(folder);
  // A folder is renamed after all that is in it.
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const fs::path path = folder / *name;
    const auto status = fs::symlink_status(path);
    if (fs::is_regular_file(status)) {
      const auto time = fs::last_write_time(path);
      if (os::replace_in_file(path, hashes)) fs::last_write_time(path, time);
    } else if (fs::is_symlink(status) && has_text(fs::read_symlink(path).native(), old_hash)) {
      const std::string target = os::replaced(fs::read_symlink(path).native(), hashes);
      fs::remove(path);
      fs::create_symlink(target, path);
    }
    if (has_text(path.filename().native(), old_hash))
      fs::rename(path, path.parent_path() / os::replaced(path.filename().native(), hashes));
  }
}

}  // namespace bld::finish
