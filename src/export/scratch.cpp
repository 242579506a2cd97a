#include "export/scratch.hpp"

#include "base/error.hpp"

namespace bld::exports {
namespace {

// Its name tells our folders from the user's.
constexpr const char* kScratchLock = "bld-export.lock";
constexpr const char* kScratchFiles = "files";

void remove_if_abandoned(const fs::path& folder) {
  try {
    const fs::path lock = folder / kScratchLock;
    // The lock's file is empty until its maker holds it.
    if (fs::is_symlink(folder) || !fs::is_regular_file(lock) || fs::is_empty(lock) || os::is_locked(lock)) return;
    // The lock goes last, so that another export can finish this if we are killed too.
    os::remove_tree(folder / kScratchFiles);
    os::remove_tree(folder);
  } catch (const Error&) {
    // It is another user's, whose lock we may not open.
  } catch (const fs::filesystem_error&) {
    // It is another user's, or another export is removing it.
  }
}

}  // namespace

Scratch::Scratch(const fs::path& parent) : folder_(parent), files_(folder_ / kScratchFiles) {
  std::error_code unreadable;
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(parent, unreadable), {})) {
    if (entry.filename().native().starts_with("bld-")) remove_if_abandoned(entry);
  }
  try {
    lock_.emplace(folder_ / kScratchLock);
  } catch (const Error&) {
    // A file system without locks can still take an export.
  }
  os::make_folders(files_);
}

Scratch::~Scratch() {
  // The files go while the lock still marks the folder as ours.
  std::error_code left_to_the_folder;
  fs::remove_all(files_, left_to_the_folder);
}

}  // namespace bld::exports
