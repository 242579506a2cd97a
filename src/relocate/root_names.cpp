#include "relocate/root_names.hpp"

#include "base/path_forms.hpp"
#include "os/replace.hpp"

namespace bld::relocate {

void rename_root(const fs::path& tree, const fs::path& final_tree, const std::string& alias, const fs::path& root) {
  const os::Replacements replacements = os::paired(text_forms(alias), text_forms(root.native()));
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    const auto status = fs::symlink_status(path);
    if (fs::is_symlink(status)) {
      const fs::path target = replace_all(fs::read_symlink(path).string(), alias, root.string());
      if (!target.is_absolute() || !os::is_within(target, root)) continue;
      fs::remove(path);
      fs::create_symlink(target.lexically_normal().lexically_relative((final_tree / name).parent_path()), path);
    } else if (fs::is_regular_file(status)) {
      if (is_text_around(os::MappedFile(path).bytes(), alias)) os::replace_in_file(path, replacements);
    }
  }
}

}  // namespace bld::relocate
