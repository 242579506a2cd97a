#pragma once

#include "os/files.hpp"

namespace bld::builder {

// By what compilers, linkers and make print after that offset. The kernel's own log is closed to ordinary users.
bool shows_lack_of_memory(const fs::path& log, std::uintmax_t offset);

}  // namespace bld::builder
