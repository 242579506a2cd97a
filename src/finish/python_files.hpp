#pragma once

#include "os/files.hpp"

namespace bld::finish {

// A .pyc holds a digest of its source, and an installed wheel's RECORD one of each file. This clears those that are
// wrong, and those of a file that names the root, which a move would make wrong.
// A RECORD may leave a digest out. Such a .pyc goes whole: Python would overwrite it, and so change an installed file.
// A .pyc that goes by its source's time gets the digest instead, since the time does not survive the install.
void clear_python_digests(const fs::path& tree, const fs::path& root);

// Python reads no .pth file in a folder of PYTHONPATH. So each of those `folders` that has one gets a sitecustomize.py,
// which Python imports at its start. Returns whether it wrote any.
bool add_pth_readers(const fs::path& tree, const Strings& folders);

}  // namespace bld::finish
