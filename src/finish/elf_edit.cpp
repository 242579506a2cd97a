#include "finish/elf_edit.hpp"

#include "elf/layout.hpp"
#include "os/process.hpp"

namespace bld::finish {

void edit_elf(const fs::path& file, const std::vector<Strings>& edits) {
  const fs::path copy = file.parent_path() / ".bld-edit";
  const os::MappedFile old(file);
  os::copy_tree(file, copy);
  fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
  for (Strings argv : edits) {
    argv.insert(argv.begin(), "patchelf");
    argv.push_back(copy);
    os::run_checked({argv});
  }
  // patchelf adds to the end. A program may look for its payload there, or where it was.
  const std::string_view payload = elf::payload_of(old.bytes());
  if (!os::MappedFile(copy).bytes().ends_with(payload)) os::append_file(copy, payload);
  fs::permissions(copy, fs::status(file).permissions());
  fs::rename(copy, file);
}

Strings search_path_edit(const Strings& entries, bool as_rpath) {
  if (entries.empty()) return {"--remove-rpath"};
  Strings edit{"--set-rpath", join(entries, ":")};
  if (as_rpath) edit.insert(edit.begin(), "--force-rpath");
  return edit;
}

}  // namespace bld::finish
