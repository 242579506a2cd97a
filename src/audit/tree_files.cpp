#include "audit/tree_files.hpp"

#include <iterator>

namespace bld::audit {

Strings only_in(const Strings& these, const Strings& others) {
  Strings difference;
  std::set_difference(these.begin(), these.end(), others.begin(), others.end(), std::back_inserter(difference));
  return difference;
}

const std::string* matching_glob(const Strings& patterns, const std::string& file) {
  for (const auto& pattern : patterns) {
    if (glob_match(pattern, file)) return &pattern;
  }
  return nullptr;
}

bool is_runtime_library(const std::string& soname) {
  static const Strings patterns = words(
      "ld-linux-*.so.[12] libc.so.6 libm.so.6 libmvec.so.1 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 "
      "libresolv.so.2 libanl.so.1 libnsl.so.1 libBrokenLocale.so.1 libthread_db.so.1 "
      "libgcc_s.so.* libstdc++.so.* libgfortran.so.* libquadmath.so.* libgomp.so.* libatomic.so.* libitm.so.* "
      "libssp.so.* "
      "libasan.so.* libubsan.so.* libtsan.so.* liblsan.so.* libc++.so.* libc++abi.so.* libomp.so*");
  return matching_glob(patterns, soname) != nullptr;
}

bool is_split_debug_path(const std::string& name) {
  const std::string path = "/" + name + "/";
  return has_text(path, "/.build-id/") || has_text(path, "/.debug/");
}

}  // namespace bld::audit
