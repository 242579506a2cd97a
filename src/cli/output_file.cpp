#include "cli/output_file.hpp"

#include <fcntl.h>

namespace bld::cli {

void write_output_file(const fs::path& path, std::string_view bytes) {
  if (os::is_present(path) && !fs::is_regular_file(fs::symlink_status(path))) {
    os::write_all(os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, path);
  } else {
    os::write_file(os::absolute_path(path), bytes);
  }
}

}  // namespace bld::cli
