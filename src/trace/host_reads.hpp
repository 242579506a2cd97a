#pragma once

#include "trace/host_files.hpp"

namespace bld::trace {

// Adds what a build has found at a path of the host to its record, unless the path is on the short list of those that
// do not count. docs/dev/rebuilds.md gives the reasons for that list.
void add_host_read(Reads& reads, const os::Access& access, const HostFiles& host);

}  // namespace bld::trace
