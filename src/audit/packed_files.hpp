#pragma once

#include <functional>

#include "os/files.hpp"

namespace bld::audit {

// Visits a temporary copy of each ELF file and static archive inside a zip or tar archive or a compressed file, such as
// a wheel or a jar, and inside those in it. Returns why some of it was not read, or nothing. Any other file has none.
std::string visit_packed_files(const fs::path& file,
                               const std::function<void(const fs::path& copy, const std::string& member)>& visit);

}  // namespace bld::audit
