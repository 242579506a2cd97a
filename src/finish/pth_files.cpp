#include "finish/pth_files.hpp"

#include <algorithm>

namespace bld::finish {
namespace {

constexpr std::string_view kPthReader =
    R"(# Written by bld. It reads the .pth files beside it, and runs the sitecustomize that it hides.
import importlib.machinery, os, site, sys
here, known = os.path.dirname(os.path.abspath(__file__)), len(sys.path)
site.addsitedir(here)
after = [os.path.abspath(folder) for folder in sys.path].index(here) + 1
sys.path[after:] = sys.path[known:] + sys.path[after:known]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", sys.path[after:])
if hidden and hidden.origin:
    exec(hidden.loader.get_code("sitecustomize"), {"__name__": "sitecustomize", "__file__": hidden.origin})
)";

}  // namespace

bool add_pth_readers(const fs::path& tree, const Strings& folders) {
  bool wrote = false;
  for (const auto& name : folders) {
    std::error_code absent;
    const fs::path folder = fs::canonical(tree / name, absent);
    if (!os::is_within(folder, fs::canonical(tree)) || os::is_present(folder / "sitecustomize.py")) continue;
    const auto is_pth = [](const fs::path& file) { return file.extension() == ".pth"; };
    if (std::ranges::none_of(fs::directory_iterator(folder, absent), is_pth)) continue;
    os::write_file(folder / "sitecustomize.py", kPthReader);
    wrote = true;
  }
  return wrote;
}

}  // namespace bld::finish
