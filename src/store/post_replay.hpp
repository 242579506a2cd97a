#pragma once

#include "os/sysroot.hpp"
#include "store/root_files.hpp"

namespace bld::store {

// By path: what a file of the root becomes. Nothing means that it is absent.
using RootFiles = std::map<std::string, std::optional<RootFile>>;

// A build hides the root's shared files from %post, whereas under rpm that script may look at them, and leave a newer
// package's in place. So this runs it once more in a sandbox, on a copy of `present`, and returns what it leaves at the
// paths of `own`. A path counts only if the same run in an empty root gives `own` there, as the build did.
// `staged` is the prefix that is about to be installed. Throws if there is no sandbox.
RootFiles replay_post(const Store& store, const Manifest& manifest, const fs::path& staged, const RootFiles& own,
                      const RootFiles& present, const os::Sysroot& system);

}  // namespace bld::store
