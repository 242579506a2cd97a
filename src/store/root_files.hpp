#pragma once

#include <functional>

#include "os/sysroot.hpp"
#include "store/store.hpp"

// The files that builds write below the root and outside their prefixes. Several packages and the user may share one:
// it consists of a start, which one of them wrote, and of the blocks of lines that packages have appended.
namespace bld::store {

using Warn = std::function<void(const std::string&)>;

// A file's bytes, or a link's text.
struct RootFile {
  std::string bytes;
  bool link = false;
  unsigned mode = 0644;

  // Nothing if it is neither.
  static std::optional<RootFile> read(const fs::path& path);
  void write(const fs::path& base, const fs::path& relative) const;
  bool operator==(const RootFile& other) const { return bytes == other.bytes && link == other.link; }
};

// By path: what a file of the root becomes. Nothing means that it is absent.
using RootFiles = std::map<std::string, std::optional<RootFile>>;

// A copy of what the variant wrote, so that the prefix holds each artifact whole.
fs::path kept_root_files(const fs::path& prefix, const std::string& level);

// What the root would hold if these packages alone had been installed, in this order.
std::map<std::string, RootFile> compose_root_files(const Store& store, const std::vector<const Manifest*>& packages);

// Puts in those of the prefix `staged`, which is about to be installed. A file of the user's stays, with a warning.
// Where the root has other contents, its %post has a say; see replay_post.
// Throws, and writes nothing, if it would overwrite what an unrelated package wrote. The caller holds kRootFilesLock.
void install_root_files(const Store& store, const Manifest& manifest, const fs::path& staged, const Warn& warn,
                        const os::Sysroot& system);
constexpr const char* kMergedFiles = ".bld/merged";
constexpr const char* kRootFilesLock = ".root-files";

// A build hides the root's shared files from %post, whereas under rpm that script may look at them, and leave a newer
// package's in place. So this runs it once more in a sandbox, on a copy of `present`, and returns what it leaves at the
// paths of `own`. A path counts only if the same run in an empty root gives `own` there, as the build did.
// `staged` is the prefix that is about to be installed. Throws if there is no sandbox.
RootFiles replay_post(const Store& store, const Manifest& manifest, const fs::path& staged, const RootFiles& own,
                      const RootFiles& present, const os::Sysroot& system);

// Takes out what the package wrote, whose prefix has been moved to `prefix`. What was edited since stays.
void withdraw_root_files(const Store& store, const Manifest& gone, const fs::path& prefix);

}  // namespace bld::store
