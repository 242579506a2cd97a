#include "finish/finish.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/path_forms.hpp"
#include "base/pyc.hpp"

namespace bld::finish {
namespace {

void mend_compiled(const fs::path& compiled, const fs::path& root) {
  struct stat status {};
  if (::stat(pyc::source_of(compiled).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const std::string code = os::read_file(compiled);
  const auto time = pyc::source_time(code);
  if (!time && !pyc::has_digest(code)) return;
  const os::MappedFile source(pyc::source_of(compiled));
  if (holds_any(source.bytes(), {root}) ||
      (time ? *time != status.st_mtime : !pyc::is_made_from(code, source.bytes()))) {
    fs::remove(compiled);
  } else if (time) {
    os::write_file(compiled, pyc::with_digest(code, source.bytes()), os::mode_of(compiled));
  }
}

// Each line is PATH,sha256=DIGEST,SIZE, as CSV.
std::string cleared_record(const std::string& text, const fs::path& path, const fs::path& root) {
  constexpr std::string_view kMark = ",sha256=";
  Strings rows = split(text, '\n');
  for (std::string& row : rows) {
    const size_t at = row.rfind(kMark);
    if (at == std::string::npos) continue;
    const std::string name =
        at > 1 && row[0] == '"' ? replace_all(row.substr(1, at - 2), "\"\"", "\"") : row.substr(0, at);
    const fs::path file = path.parent_path().parent_path() / name;
    std::error_code no_path;
    if (!fs::is_regular_file(file, no_path)) continue;
    const os::MappedFile content(file);
    const std::string digest = url_safe(base64(from_hex(sha256(content.bytes()))));
    if (holds_any(content.bytes(), {root}) || !row.substr(at + kMark.size()).starts_with(digest))
      row = row.substr(0, at) + (row.ends_with('\r') ? ",,\r" : ",,");
  }
  return join(rows, "\n");
}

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

void clear_python_digests(const fs::path& tree, const fs::path& root) {
  const Strings names = os::regular_files(tree);
  for (const auto& name : names) {
    if (name.ends_with(".pyc")) mend_compiled(tree / name, root);
  }
  for (const auto& name : names) {
    const fs::path path = tree / name;
    if (!name.ends_with(".dist-info/RECORD")) continue;
    const std::string before = os::read_file(path);
    const std::string after = cleared_record(before, path, root);
    if (after != before) os::write_file(path, after, os::mode_of(path));
  }
}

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
