#pragma once

#include "os/files.hpp"

namespace bld::cli {

// Writes a file that the user named. A link, pipe or device, such as /dev/stdout, is written to, not replaced.
void write_output_file(const fs::path& path, std::string_view bytes);

}  // namespace bld::cli
