#include "app/installation.hpp"

namespace bld::app {

Installation Installation::find() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  if (fs::exists(folder / "libexec/bld-launcher")) {
    return {folder / "libexec", fs::weakly_canonical(folder / "starter.yaml")};
  }
  return {(folder / BLD_BIN_TO_LIBEXEC / "bld").lexically_normal(),
          (folder / BLD_BIN_TO_DATA / "bld/build.yaml").lexically_normal()};
}

}  // namespace bld::app
