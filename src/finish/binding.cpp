#include "finish/binding.hpp"

#include <set>

#include "elf/info.hpp"
#include "finish/elf_edit.hpp"

namespace bld::finish {

void bind_to_level(const fs::path& tree, const std::string& level) {
  const std::string ending = "." + level;
  auto files = elf::dynamic_files(tree);
  std::set<std::string> renamed;
  const auto add_link = [&](const fs::path& link, const fs::path& target) {
    if (!os::is_present(link)) fs::create_symlink(target.filename(), link);
  };
  for (auto& [file, info] : files) {
    const fs::path name = file;
    const bool is_linkable = info.kind == elf::Info::Kind::kLibrary && name.filename().native().starts_with("lib");
    if (info.soname.empty() && is_linkable) info.soname = name.filename();
    if (info.soname.ends_with(ending) || has_text(info.soname, "/")) info.soname.clear();
    if (info.soname.empty()) continue;
    renamed.insert(info.soname);
    add_link((tree / name).parent_path() / (info.soname + ending), name);
  }
  // The loader may find the old name in another folder than the file's.
  for (const fs::path name : os::list_tree(tree)) {
    if (renamed.contains(name.filename())) add_link(tree / (name.string() + ending), name);
  }
  for (const auto& [name, info] : files) {
    std::vector<Strings> edits;
    if (!info.soname.empty()) edits.push_back({"--set-soname", info.soname + ending});
    for (const auto& needed : info.needed) {
      if (renamed.contains(needed)) edits.push_back({"--replace-needed", needed, needed + ending});
    }
    // What it opens by name must not come from the baseline's folder in LD_LIBRARY_PATH.
    if (!info.runpath.empty() && !info.old_rpath) edits.push_back(search_path_edit(info.runpath, true));
    if (!edits.empty()) edit_elf(tree / name, edits);
  }
}

}  // namespace bld::finish
