#pragma once

#include "os/files.hpp"

namespace bld::finish {

// Python reads no .pth file in a folder of PYTHONPATH. So each of those `folders` that has one gets a sitecustomize.py,
// which Python imports at its start. Returns whether it wrote any.
bool add_pth_readers(const fs::path& tree, const Strings& folders);

}  // namespace bld::finish
